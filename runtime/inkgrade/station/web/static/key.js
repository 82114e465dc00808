// The key's table: adding and removing rows, and sending it as JSON.
"use strict";

const editor = document.getElementById("editor");
const rows = editor.querySelector("tbody");
let unsaved = false;

editor.addEventListener("input", () => (unsaved = true));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

editor.addEventListener("submit", () => {
  const cells = (row) => [...row.querySelectorAll("[data-column]")].map((cell) => [cell.dataset.column, cell.value]);
  editor.elements.table.value = JSON.stringify([...rows.rows].map((row) => Object.fromEntries(cells(row))));
  unsaved = false;
});

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-add]")) {
    const last = rows.lastElementChild?.querySelector("[data-column=question]").value;
    rows.append(document.getElementById("new-row").content.cloneNode(true));
    const row = rows.lastElementChild;
    if (/^\d+$/.test(last)) row.querySelector("[data-column=question]").value = Number(last) + 1;
    row.querySelector("[data-column=answer]").focus();
  } else if (event.target.closest("[data-remove]")) {
    event.target.closest("tr").remove();
    unsaved = true;
  }
});
