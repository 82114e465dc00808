// An on-screen Telugu keyboard, in the order of the alphabet.
"use strict";

const KEY_ROWS = [
  "అ ఆ ఇ ఈ ఉ ఊ ఋ ఎ ఏ ఐ ఒ ఓ ఔ ం ః ఁ ౠ ⌫",
  "్ ా ి ీ ు ూ ృ ె ే ై ొ ో ౌ ౄ ్ర . , ␣",
  "క ఖ గ ఘ ఙ చ ఛ జ ఝ ఞ ట ఠ డ ఢ ణ త థ ద",
  "ధ న ప ఫ బ భ మ య ర ఱ ల ళ వ శ ష స హ క్ష",
];
let typingIn;

function typeKey(key) {
  const within = document.querySelector("dialog[open]") ?? document;
  const field = within.contains(typingIn) ? typingIn : within.querySelector("[data-telugu]");
  field.focus();
  const { selectionStart: start, selectionEnd: end } = field;
  if (key === "⌫") field.setRangeText("", start === end ? Math.max(0, start - 1) : start, end, "end");
  else field.setRangeText(key === "␣" ? " " : key, start, end, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function makeKeyboard() {
  const board = Object.assign(document.createElement("div"), { className: "keyboard", lang: "te" });
  for (const key of KEY_ROWS.join(" ").split(" ")) {
    const button = Object.assign(document.createElement("button"), { type: "button", value: key, tabIndex: -1 });
    button.textContent = /^\p{M}/u.test(key) ? `◌${key}` : key;
    button.addEventListener("click", () => typeKey(key));
    board.append(button);
  }
  board.addEventListener("mousedown", (event) => event.preventDefault());
  return board;
}

document.addEventListener("focusin", (event) => {
  if (event.target.matches("[data-telugu]")) typingIn = event.target;
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-keyboard]");
  if (!button) return;
  const home = button.closest("dialog, main");
  const open = home.querySelector(":scope > .keyboard");
  if (open) open.remove();
  else home.append(makeKeyboard());
  button.setAttribute("aria-pressed", String(!open));
  // A touch screen's own keyboard would cover this one.
  for (const field of home.querySelectorAll("[data-telugu]")) field.inputMode = open ? "text" : "none";
});
