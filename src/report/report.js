const { nodes, places, classes, names } = JSON.parse(document.getElementById("hover").textContent);
const maps = document.querySelectorAll(".map");
const buttons = document.querySelectorAll(".legend button");
const tip = document.getElementById("tip");
const REACH = 20; // pixels: enough for a fingertip
let chosenClass = null;

function nearestNode(map, event) {
  const box = map.firstElementChild.getBoundingClientRect();
  let nearest = null;
  let least = REACH;
  places[map.id].forEach(([x, y], node) => {
    const distance = Math.hypot(box.left + x * box.width - event.clientX, box.top + y * box.height - event.clientY);
    if (distance < least && (chosenClass === null || classes[node] === chosenClass)) [nearest, least] = [node, distance];
  });
  return nearest;
}

function classList(numbers, more) {
  return (numbers.map((number) => names[number]).join(", ") || "none") + (more ? ` and ${more} more` : "");
}

function show(place, event) {
  tip.hidden = place === null;
  for (const map of maps) {
    const ring = map.querySelector(".ring");
    ring.hidden = tip.hidden;
    if (!ring.hidden) [ring.style.left, ring.style.top] = places[map.id][place].map((share) => `${100 * share}%`);
  }
  if (tip.hidden) return;
  const node = nodes[place];
  tip.textContent = [
    `Node ${node.id}`,
    `Label: ${classList(node.label, node.label_more)}`,
    `Prediction: ${classList(node.prediction, node.prediction_more)}`,
    `Confidence ${Math.round(100 * node.confidence)}% · degree ${node.degree} · ${node.part}`,
  ].join("\n");
  const above = event.clientY - tip.offsetHeight - 16;
  tip.style.top = `${above > 0 ? above : event.clientY + 16}px`;
  tip.style.left = `${Math.min(event.clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 8)}px`;
}

for (const map of maps) {
  // A tap sends these too.
  map.addEventListener("mousemove", (event) => show(nearestNode(map, event), event));
  map.addEventListener("mouseleave", () => show(null));
}
addEventListener("scroll", () => show(null));

for (const button of buttons) {
  button.addEventListener("click", () => {
    chosenClass = chosenClass === Number(button.value) ? null : Number(button.value);
    for (const other of buttons) other.setAttribute("aria-pressed", Number(other.value) === chosenClass);
    for (const group of document.querySelectorAll('.map g[id*="-class:"]')) {
      group.style.opacity = chosenClass === null || group.id.endsWith(`:${chosenClass}`) ? 1 : 0.08;
    }
  });
}
