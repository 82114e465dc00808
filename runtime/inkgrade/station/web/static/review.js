// Marking by key press. Each action swaps the page's content in place, and keys do nothing until it has.
"use strict";

let waitingForMark;

function isReady() {
  return document.body.hasAttribute("data-ready");
}

async function show(url, options) {
  if (!isReady()) return;
  document.body.toggleAttribute("data-ready", false);
  try {
    const response = await fetch(url, options);
    const page = parsePage(await response.text());
    if (response.ok && !page.querySelector("#answer")) return location.assign(response.url);
    if (response.ok) history.replaceState(null, "", response.url);
    document.querySelector("main").replaceWith(page.querySelector("main"));
    await settle();
  } catch {
    location.reload();
  }
}

async function settle() {
  document.querySelector(".questions [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  // A mark must not be given to writing that is not yet on the screen.
  await document.querySelector("#answer .writing > img")?.decode().catch(() => {});
  document.body.toggleAttribute("data-ready", true);
  clearTimeout(waitingForMark);
  if (document.querySelector("[data-stale]")) {
    waitingForMark = setTimeout(() => (document.querySelector("dialog[open]") ? settle() : show(location.href)), 700);
  }
}

function give(mark) {
  const button = document.getElementById("typed-mark");
  if (!button || mark > Number(button.dataset.most)) return;
  button.value = mark;
  button.form.requestSubmit(button);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.closest("main")) return;
  if (form.method === "dialog") return give(form.querySelector("input").valueAsNumber);
  event.preventDefault();
  show(form.action, { method: "POST", body: new URLSearchParams(new FormData(form, event.submitter)) });
});

document.addEventListener("click", (event) => {
  if (event.target.matches(".writing > img")) event.target.classList.toggle("enlarged");
  const target = event.target.closest("[data-open], [data-close], [data-tick-all]");
  if (!target) return;
  if ("open" in target.dataset) return document.getElementById(target.dataset.open).showModal();
  if ("close" in target.dataset) return target.closest("dialog").close();
  const boxes = [...document.querySelectorAll("[name=also]")];
  const tick = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = tick;
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && event.target.matches("a:focus-visible, button:focus-visible")) return;
  // By position, so that the keys work under a Telugu layout too.
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code);
  const name = event.key === "Enter" ? "enter" : /^Key([A-Z])$/.exec(event.code)?.[1].toLowerCase();
  const target = name && document.querySelector(`[data-key=${name}]`);
  if (!digit && !target) return;
  event.preventDefault();
  if (!isReady() || event.repeat) return;
  if (digit) give(Number(digit[1]) + (event.shiftKey ? 0.5 : 0));
  else target.click();
});

settle();
