// A key presses whichever control names it in `data-key`, so a shortcut can do only what the page offers.
import { isEditing } from "./editing.js";

const TYPING = "input, textarea, select";
const areOn = () => localStorage.getItem("shortcuts") !== "off";

document.addEventListener("keydown", (event) => {
  // A held key must not go on to approve the next task.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || !areOn()) return;
  if (event.target.closest(TYPING) || isEditing() || document.querySelector("dialog[open]")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!control || control.closest(".case")?.offsetParent === null) return;
  event.preventDefault();
  if (control.matches(TYPING)) control.select();
  else control.click();
});

const setting = document.getElementById("shortcuts");
if (setting) {
  setting.checked = areOn();
  setting.addEventListener("change", () => localStorage.setItem("shortcuts", setting.checked ? "on" : "off"));
}
