"use strict";

// Every way of bringing pages in takes the one choice of how to split them.
for (const form of document.querySelectorAll("[data-split]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of new FormData(document.getElementById("split"))) formData.set(name, value);
  });
  form.addEventListener("submit", () => (document.getElementById("working").hidden = false));
}

document.querySelector("#split .count")?.addEventListener("input", () => {
  document.querySelector("#split [value=pages]").checked = true;
});

document.getElementById("all")?.addEventListener("change", ({ target }) => {
  for (const box of document.querySelectorAll("[name=page]")) box.checked = target.checked;
});

for (const field of document.querySelectorAll("[name=roll]")) {
  field.addEventListener("input", () => {
    const student = [...field.list.options].find((option) => option.value === field.value.trim());
    field.form.querySelector("[data-name]").textContent = student?.textContent ?? "";
  });
}
