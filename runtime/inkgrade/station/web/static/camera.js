// Sends a frame for each page. The station finds the page in it and straightens it.
"use strict";

const byId = (id) => document.getElementById(id);
const view = byId("view");

async function openCamera(deviceId) {
  view.srcObject?.getTracks().forEach((track) => track.stop());
  try {
    const video = { deviceId, facingMode: "environment", width: { ideal: 4096 }, height: { ideal: 3072 } };
    view.srcObject = await navigator.mediaDevices.getUserMedia({ video });
    const open = view.srcObject.getVideoTracks()[0].getSettings().deviceId;
    const cameras = (await navigator.mediaDevices.enumerateDevices()).filter((each) => each.kind === "videoinput");
    byId("cameras").replaceChildren(...cameras.map((each) => new Option(each.label, each.deviceId, false, each.deviceId === open)));
    byId("cameras").hidden = cameras.length < 2;
  } catch {
    byId("no-camera").hidden = false;
  }
}

function show(page) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "page", value: page, checked: true });
  const picture = Object.assign(new Image(), { src: `${byId("taken").dataset.pictures}/${page}.jpg?width=360`, alt: "" });
  byId("taken").appendChild(document.createElement("label")).append(box, picture);
  byId("finish").disabled = false;
}

async function takePage() {
  byId("take").disabled = byId("not-saved").hidden = true;
  try {
    const canvas = new OffscreenCanvas(view.videoWidth, view.videoHeight);
    canvas.getContext("2d").drawImage(view, 0, 0);
    const body = new FormData();
    body.append("file", await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 }), "frame.jpg");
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

view.addEventListener("playing", () => (byId("take").disabled = false));
byId("take").addEventListener("click", takePage);
byId("cameras").addEventListener("change", ({ target }) => {
  localStorage.camera = target.value;
  openCamera({ exact: target.value });
});
openCamera(localStorage.camera);
