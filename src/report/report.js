// The first nodes are those that are drawn, and only they have `classes` and `positions`.
const { ids, details, kinds, absent, classes, looks, positions, captions, milliseconds } = JSON.parse(document.getElementById("map-data").textContent);
const [about, finder, slider, play, caption] = ["node", "find", "frame", "play", "epoch"].map((id) => document.getElementById(id));
const buttons = document.querySelectorAll(".legend button");
const REACH = 20; // pixels: enough for a fingertip

// Layout 0 is that of the features, and the others are the frames of the hidden layer. Each holds x and y for every node.
const bytes = new DataView(Uint8Array.from(atob(positions), (character) => character.charCodeAt(0)).buffer);
const place = (map, node) => [0, 2].map((axis) => bytes.getUint16(4 * (map.layout * classes.length + node) + axis) / 65535);
const maps = [...document.querySelectorAll(".map")].map((box, hidden) => (
  { canvas: box.querySelector("canvas"), ring: box.querySelector(".ring"), layout: hidden * captions.length }
));
let [chosenClass, ringed, held, timer] = [null, null, false, null];

// The order of drawing. Unlabelled nodes lie at the bottom, and then the classes take turns so that all end together.
// Small classes thus stay on top, and where dots pile up, no class hides others of its own size.
const lookOf = new Map(looks.map((look) => [look.number, { ...look, shape: new Path2D(look.outline), count: 0 }]));
const depths = classes.map((number) => (number < 0 ? classes.length : lookOf.get(number).count++));
const stacked = [...classes.keys()].sort((one, other) => depths[other] - depths[one]);

const isShown = (number) => chosenClass === null || number === chosenClass;
const isDrawn = (node) => node !== null && node < classes.length;

function draw(map) {
  const side = map.canvas.width = map.canvas.height = Math.round(map.canvas.clientWidth * Math.max(devicePixelRatio, 2));
  const pen = map.canvas.getContext("2d");
  const radius = side * Math.min(Math.max(0.24 / Math.sqrt(classes.length), 0.0047), 0.012);
  for (const node of [...stacked].sort((one, other) => isShown(classes[one]) - isShown(classes[other]))) {
    const { size, colour, shape } = lookOf.get(classes[node]);
    [pen.fillStyle, pen.globalAlpha] = [colour, isShown(classes[node]) ? 1 : 0.08];
    pen.setTransform(size * radius, 0, 0, size * radius, ...place(map, node).map((share) => share * side));
    pen.fill(shape);
  }
}

function ring(node) {
  ringed = node;
  for (const map of maps) {
    map.ring.hidden = !isDrawn(node);
    if (isDrawn(node)) [map.ring.style.left, map.ring.style.top] = place(map, node).map((share) => `${100 * share}%`);
  }
}

function describe(node) {
  ring(node);
  about.textContent = node === null ? "" : `Node ${ids[node]}${isDrawn(node) ? "" : " is not among the drawn dots."}\n${details[node]}`;
}

function keep(node) {
  held = node !== null;
  describe(node);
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
  map.canvas.addEventListener("mousemove", (event) => {
    const node = nearestNode(map, event);
    if (!held && node !== null) describe(node);
  });
  map.canvas.addEventListener("click", (event) => {
    const node = nearestNode(map, event);
    finder.value = "";
    keep(held && node === ringed ? null : node);
  });
}

function choose(value) {
  chosenClass = value === "" ? null : Number(value);
  for (const button of buttons) button.setAttribute("aria-pressed", button.value === value);
  maps.forEach(draw);
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    choose(button.getAttribute("aria-pressed") === "true" ? "" : button.value);
    if (isShown(classes[ringed])) return;
    finder.value = "";
    keep(null);
  });
}

// An exact id wins. Failing that, its kind may be left out, and then its case and the spaces around it do not matter.
function nodesCalled(text) {
  if (ids.includes(text)) return [ids.indexOf(text)];
  for (const plain of [(id) => id, (id) => id.trim().toLowerCase()]) {
    const wanted = new Set([text, ...kinds.map((kind) => `${kind}:${text.trim()}`)].map(plain));
    const found = [...ids.keys()].filter((node) => wanted.has(plain(ids[node])));
    if (found.length) return found;
  }
  return [];
}

finder.addEventListener("input", () => {
  const found = finder.value ? nodesCalled(finder.value) : [];
  keep(found.length === 1 ? found[0] : null);
  if (isDrawn(ringed) && !isShown(classes[ringed])) choose("");
  if (found.length > 1) about.textContent = `Several nodes fit: ${found.map((node) => ids[node]).join(", ")}. Type one of these.`;
  if (finder.value && !found.length) about.textContent = absent;
  about.scrollIntoView({ block: "nearest" });
});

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
