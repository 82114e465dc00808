// Gathers a student's pages from the camera, to be sent together.
"use strict";

const photographs = new Map();

function gather() {
  const files = new DataTransfer();
  for (const frame of photographs.values()) files.items.add(new File([frame], "page.jpg"));
  byId("hand-in").elements.files.files = files.files;
  byId("send").disabled = !photographs.size;
}

byId("take").addEventListener("click", async () => {
  const frame = await takeFrame();
  const picture = Object.assign(new Image(), { src: URL.createObjectURL(frame), alt: "" });
  picture.addEventListener("click", () => {
    photographs.delete(picture);
    picture.remove();
    gather();
  });
  photographs.set(picture, frame);
  byId("taken").append(picture);
  gather();
});
