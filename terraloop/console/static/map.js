// The map: cells from the backend on one canvas, with the earlier date left of the swipe.

import { fetched } from "./console.js";

const canvas = document.getElementById("map"), pen = canvas.getContext("2d");
const swipe = document.getElementById("swipe"), state = document.getElementById("map-state");
const [width, height, side, levels, dates] = ["width", "height", "side", "levels", "dates"].map((name) => Number(canvas.dataset[name]));
const KEPT = 60, NEAREST = 16, INCOMPLETE = 202;
const cells = new Map(); // By path, the last drawn last.
const view = { x: 0, y: 0, scale: 1 }; // The middle, and screen pixels for one of the sheet's.
let frame = 0;

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

async function load(path, cell) {
  cell.request = new AbortController();
  try {
    const reply = await fetched(canvas.dataset.cells.replace("NAME/0/0/0", path), { signal: cell.request.signal });
    cell.picture = await createImageBitmap(await reply.blob());
    cell.isDone = reply.status !== INCOMPLETE;
  } catch (error) {
    if (error.name !== "AbortError") Object.assign(cell, { isDone: true, problem: error.message });
  }
  cell.request = null;
  redraw();
}

// A cell that has not come yet is drawn from a coarser one.
function drawCell(name, level, column, row) {
  for (let up = 0; level + up <= levels; up++) {
    const picture = cells.get(`${name}/${level + up}/${column >> up}/${row >> up}`)?.picture;
    if (!picture) continue;
    const part = picture.width / 2 ** up, span = side * 2 ** level;
    const [left, top, right, bottom] = [column, row, column + 1, row + 1].map((n, i) =>
      Math.round((n * span - (i % 2 ? view.y : view.x)) * view.scale + (i % 2 ? canvas.height : canvas.width) / 2));
    pen.drawImage(picture, (column % 2 ** up) * part, (row % 2 ** up) * part, part, part, left, top, right - left, bottom - top);
    return;
  }
}

function drawLayer(name, wanted) {
  const level = Math.max(0, Math.min(levels, Math.floor(Math.log2(1.3 / view.scale)))), span = side * 2 ** level;
  const range = (middle, screen, length) => [Math.max(0, middle - screen / 2 / view.scale), Math.min(length - 1, middle + screen / 2 / view.scale)].map((n) => Math.floor(n / span));
  const [[left, right], [top, bottom]] = [range(view.x, canvas.width, width), range(view.y, canvas.height, height)];
  for (let row = top; row <= bottom; row++) {
    for (let column = left; column <= right; column++) {
      wanted.add(`${name}/${level}/${column}/${row}`);
      drawCell(name, level, column, row);
    }
  }
}

function draw() {
  frame = 0;
  const wanted = new Set(), edge = swipe ? canvas.width * swipe.value / 100 : 0;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.imageSmoothingEnabled = view.scale < 3;
  drawLayer(dates - 1, wanted);
  if (swipe) {
    pen.save();
    pen.clip(new Path2D(`M0 0H${edge}V${canvas.height}H0Z`));
    drawLayer(0, wanted);
    pen.restore();
  }
  for (const box of [...document.querySelectorAll("#layers :checked")].reverse()) drawLayer(box.value, wanted);
  pen.fillStyle = "#fff";
  if (swipe) pen.fillRect(edge - 1, 0, 2, canvas.height);
  fetchOnly(wanted);
}

function fetchOnly(wanted) {
  for (const [path, cell] of cells) if (!wanted.has(path)) cell.request?.abort();
  const shown = [...wanted].map((path) => {
    const cell = cells.get(path) ?? {};
    cells.delete(path);
    cells.set(path, cell);
    if (!cell.isDone && !cell.request) load(path, cell);
    return cell;
  });
  for (const path of [...cells.keys()].slice(0, -Math.max(KEPT, wanted.size))) cells.delete(path);
  state.textContent = shown.find((cell) => cell.problem)?.problem ?? (shown.every((cell) => cell.isDone) ? "" : "Drawing…");
}

const fitting = (across, down) => Math.min(canvas.width / across, canvas.height / down);

function moveTo(x, y, scale = view.scale) {
  Object.assign(view, { x: Math.max(0, Math.min(width, x)), y: Math.max(0, Math.min(height, y)), scale });
  redraw();
}

function zoom(factor, [x, y] = [view.x, view.y]) {
  if (!factor) return moveTo(width / 2, height / 2, fitting(width, height));
  const whole = fitting(width, height), scale = Math.max(whole / 2, Math.min(Math.max(NEAREST, whole), view.scale * factor));
  moveTo(x + (view.x - x) * view.scale / scale, y + (view.y - y) * view.scale / scale, scale);
}

function place(event) {
  const ratio = canvas.width / canvas.clientWidth;
  return [view.x + (event.offsetX * ratio - canvas.width / 2) / view.scale, view.y + (event.offsetY * ratio - canvas.height / 2) / view.scale];
}

function open([x, y]) {
  if (x < 0 || y < 0 || x >= width || y >= height) return;
  const url = new URL(canvas.dataset.tile, location);
  url.searchParams.set("x", Math.floor(x));
  url.searchParams.set("y", Math.floor(y));
  history.replaceState(view, ""); // So that Back returns to this view.
  location.assign(url);
}

let held = null;
canvas.addEventListener("pointerdown", (event) => {
  if (event.button || !event.isPrimary) return;
  held = { at: place(event), from: [event.clientX, event.clientY] };
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  if (!held || !event.isPrimary) return;
  held.isDrag ||= Math.hypot(event.clientX - held.from[0], event.clientY - held.from[1]) > 4;
  const [x, y] = place(event);
  if (held.isDrag) moveTo(view.x + held.at[0] - x, view.y + held.at[1] - y);
});
canvas.addEventListener("pointerup", () => {
  if (held && !held.isDrag) open(held.at);
  held = null;
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(2 ** (-event.deltaY / 300), place(event));
}, { passive: false });
canvas.addEventListener("keydown", (event) => {
  const step = canvas.height / 8 / view.scale, pan = (right, down) => () => moveTo(view.x + right * step, view.y + down * step);
  const act = {
    ArrowLeft: pan(-1, 0), ArrowRight: pan(1, 0), ArrowUp: pan(0, -1), ArrowDown: pan(0, 1),
    "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), Enter: () => open([view.x, view.y]),
  }[event.key];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
});
for (const button of document.querySelectorAll("[data-zoom]")) button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
document.querySelector(".atlas").addEventListener("input", redraw);

function resize() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  redraw();
}

resize();
new ResizeObserver(resize).observe(canvas);
const [left, top, across, down] = canvas.dataset.focus.split(" ").map(Number);
if (history.state) moveTo(history.state.x, history.state.y, history.state.scale);
else if (across) moveTo(left + across / 2, top + down / 2, fitting(across, down) / 2);
else zoom(0);
