// Shows a document camera, and takes frames from it.
"use strict";

const byId = (id) => document.getElementById(id);
const view = byId("view");
// The camera for eyes is not the one for pages.
const remembered = view.dataset.remember ?? "camera";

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

function takeFrame() {
  const canvas = new OffscreenCanvas(view.videoWidth, view.videoHeight);
  canvas.getContext("2d").drawImage(view, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
}

view.addEventListener("playing", () => (byId("take").disabled = false));
byId("cameras").addEventListener("change", ({ target }) => {
  localStorage[remembered] = target.value;
  openCamera({ exact: target.value });
});
openCamera(localStorage[remembered]);
