// Sends one frame of the eye camera.
"use strict";

byId("take").addEventListener("click", async () => {
  const files = new DataTransfer();
  files.items.add(new File([await takeFrame()], "eye.jpg"));
  byId("check-in").elements.eye.files = files.files;
  byId("send").click();
});
