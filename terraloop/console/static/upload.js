// Sends the chosen files in slices, and then the form.

import { fetched } from "./console.js";

const form = document.getElementById("upload");
const [button, bar, problem] = ["button", "progress", "[role=alert]"].map((s) => form.querySelector(s));
const chosen = new Map();
const LANES = 4;

form.addEventListener("change", ({ target }) => {
  const field = target.closest("[data-field]");
  if (!field) return;
  const files = [...target.files], output = field.querySelector("output");
  output.dataset.hint ??= output.textContent;
  output.textContent = files.length > 1 ? `${files.length} files` : files[0]?.name ?? output.dataset.hint;
  field.classList.toggle("has-files", files.length > 0);
  chosen.set(field.dataset.field, files);
});

async function send(upload, field, file) {
  const url = new URL(form.dataset.to.replace("UPLOAD", upload), location), slice = Number(form.dataset.slice);
  url.searchParams.set("name", `${field}/${file.webkitRelativePath || file.name}`);
  url.searchParams.set("size", file.size);
  for (let start = 0; start < file.size; start += slice) {
    const body = file.slice(start, start + slice);
    url.searchParams.set("start", start);
    await fetched(url, { method: "PUT", body, headers: { "X-CSRFToken": form.csrf_token.value } });
    bar.value += body.size;
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const left = [...chosen].flatMap(([field, files]) => files.map((file) => [field, file]));
  const upload = [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");
  Object.assign(bar, { hidden: false, value: 0, max: left.reduce((sum, [, file]) => sum + file.size, 1) });
  button.disabled = problem.hidden = true;
  try {
    await Promise.all(Array.from({ length: LANES }, async () => {
      while (left.length) await send(upload, ...left.pop());
    }));
    form.upload.value = upload;
    form.submit();
  } catch (error) {
    left.length = 0;
    Object.assign(problem, { hidden: false, textContent: error.message });
    [bar.hidden, button.disabled] = [true, false];
  }
});
