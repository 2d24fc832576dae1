const { nodes, classes, looks, positions, captions, milliseconds } = JSON.parse(document.getElementById("map-data").textContent);
const [details, slider, play, caption] = ["node", "frame", "play", "epoch"].map((id) => document.getElementById(id));
const buttons = document.querySelectorAll(".legend button");
const REACH = 20; // pixels: enough for a fingertip

// Layout 0 is that of the features, and the others are the frames of the hidden layer. Each holds x and y for every node.
const bytes = new DataView(Uint8Array.from(atob(positions), (character) => character.charCodeAt(0)).buffer);
const place = (map, node) => [0, 2].map((axis) => bytes.getUint16(4 * (map.layout * nodes.length + node) + axis) / 65535);
const maps = [...document.querySelectorAll(".map")].map((box, hidden) => (
  { canvas: box.querySelector("canvas"), ring: box.querySelector(".ring"), layout: hidden * captions.length }
));
let [chosenClass, ringed, held, timer] = [null, null, false, null];

const isShown = (number) => chosenClass === null || number === chosenClass;

function draw(map) {
  const side = map.canvas.width = map.canvas.height = Math.round(map.canvas.clientWidth * Math.max(devicePixelRatio, 2));
  const pen = map.canvas.getContext("2d");
  const radius = side * Math.min(Math.max(0.24 / Math.sqrt(nodes.length), 0.0047), 0.012);
  for (const { number, size, colour, outline } of [...looks].sort((one, other) => isShown(one.number) - isShown(other.number))) {
    const shape = new Path2D(outline);
    [pen.fillStyle, pen.globalAlpha] = [colour, isShown(number) ? 1 : 0.08];
    classes.forEach((own, node) => {
      if (own !== number) return;
      pen.setTransform(size * radius, 0, 0, size * radius, ...place(map, node).map((share) => share * side));
      pen.fill(shape);
    });
  }
}

function ring(node) {
  ringed = node;
  for (const map of maps) {
    map.ring.hidden = node === null;
    if (node !== null) [map.ring.style.left, map.ring.style.top] = place(map, node).map((share) => `${100 * share}%`);
  }
  details.textContent = node === null ? "" : nodes[node];
}

function nearestNode(map, event) {
  let [nearest, least] = [null, REACH];
  classes.forEach((number, node) => {
    const [x, y] = place(map, node).map((share) => share * map.canvas.clientWidth);
    const distance = Math.hypot(x - event.offsetX, y - event.offsetY);
    if (distance < least && isShown(number)) [nearest, least] = [node, distance];
  });
  return nearest;
}

for (const map of maps) {
  new ResizeObserver(() => draw(map)).observe(map.canvas.parentElement);
  map.canvas.addEventListener("mousemove", (event) => held || ring(nearestNode(map, event) ?? ringed));
  map.canvas.addEventListener("click", (event) => {
    const node = nearestNode(map, event);
    held = node !== null && !(held && node === ringed);
    ring(held ? node : null);
  });
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    const value = button.getAttribute("aria-pressed") === "true" ? "" : button.value;
    chosenClass = value === "" ? null : Number(value);
    for (const other of buttons) other.setAttribute("aria-pressed", other.value === value);
    maps.forEach(draw);
  });
}

function showFrame(frame, playing = false) {
  clearTimeout(timer);
  playing &&= frame < captions.length;
  if (playing) timer = setTimeout(showFrame, milliseconds[frame - 1], frame + 1, true);
  maps[1].layout = slider.value = frame;
  [play.textContent, caption.textContent] = [playing ? "Pause" : "Play", captions[frame - 1]];
  draw(maps[1]);
  ring(ringed);
}

if (slider) {
  slider.addEventListener("input", () => showFrame(slider.valueAsNumber));
  play.addEventListener("click", () => {
    const frame = slider.valueAsNumber;
    showFrame(frame === captions.length ? 1 : frame, play.textContent === "Play");
  });
  addEventListener("beforeprint", () => showFrame(captions.length));
  showFrame(captions.length);
}
