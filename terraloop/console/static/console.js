// What any page may ask for in its markup: late parts, live parts, confirmation and copying.

export async function fetched(url, options = {}) {
  const headers = { "X-Requested-With": "fetch", ...options.headers };
  const reply = await fetch(url, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The backend does not answer. Try again.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}

for (const part of document.querySelectorAll("[data-load]")) {
  fetched(part.dataset.load)
    .then(async (reply) => (part.innerHTML = await reply.text()))
    .catch((error) => {
      Object.assign(part.firstElementChild, { className: "wrong", textContent: error.message });
    });
}

async function refresh(parts) {
  const html = await (await fetched(location.href)).text();
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of parts) {
    const next = page.getElementById(part.id)?.innerHTML ?? "";
    // Not under someone's hands, where they would lose their place.
    const isInUse = part.contains(document.activeElement) || part.contains(getSelection().anchorNode?.parentNode ?? null) && !getSelection().isCollapsed;
    if (next !== part.innerHTML && !isInUse) part.innerHTML = next;
  }
}

async function keepCurrent(parts) {
  const notice = document.getElementById("offline");
  for (;;) {
    await new Promise((wake) => setTimeout(wake, 1000 * parts[0].dataset.live));
    if (document.hidden) continue;
    const problem = await refresh(parts).catch((error) => error.message);
    Object.assign(notice, { hidden: !problem, textContent: `This page is not current. ${problem}` });
  }
}

const live = document.querySelectorAll("[data-live]");
if (live.length) keepCurrent(live);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", () => {
    document.getElementById(button.dataset.copy).select();
    // The clipboard API is only there over HTTPS.
    if (document.execCommand("copy")) button.textContent = "Copied";
  });
}

const markBroken = (image) => image.closest?.(".picture")?.classList.add("is-broken");
document.addEventListener("error", (event) => markBroken(event.target), true);
for (const image of document.images) if (image.complete && image.currentSrc && !image.naturalWidth) markBroken(image);
