// Sends a frame for each page. The station finds the page in it and straightens it.
"use strict";

function show(page) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "page", value: page, checked: true });
  const picture = Object.assign(new Image(), { src: `${byId("taken").dataset.pictures}/${page}.jpg?width=360`, alt: "" });
  byId("taken").appendChild(document.createElement("label")).append(box, picture);
  byId("finish").disabled = false;
}

async function takePage() {
  byId("take").disabled = byId("not-saved").hidden = true;
  try {
    const body = new FormData();
    body.append("file", await takeFrame(), "frame.jpg");
    const reply = await fetch(location.pathname, { method: "POST", body, headers: { "X-CSRF-Token": csrf } });
    const { pages, flattened } = await reply.json();
    pages.forEach(show);
    byId("no-edges").hidden = flattened;
  } catch {
    byId("not-saved").hidden = false;
  }
  byId("take").disabled = false;
  byId("take").focus();
}

byId("take").addEventListener("click", takePage);
