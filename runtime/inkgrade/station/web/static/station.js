// Habits that every screen shares, asked for by data attributes.
"use strict";

const csrf = document.querySelector("meta[name=csrf]").content;

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-back]")) history.back();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submit]")) event.target.form.requestSubmit();
});

function parsePage(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// An element with an id and data-live is kept up to date from its own page.
async function refreshLive() {
  const live = document.querySelectorAll("[data-live]");
  if (!live.length) return;
  try {
    const page = parsePage(await (await fetch(location.href)).text());
    for (const old of live) {
      const fresh = page.getElementById(old.id);
      if (fresh && !fresh.isEqualNode(old)) old.replaceWith(fresh);
    }
  } catch {
    // The station is restarting: the next turn tries again.
  }
  setTimeout(refreshLive, 1500);
}
setTimeout(refreshLive, 1000);
