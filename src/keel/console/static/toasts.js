const SHOWN_MS = 4500;

// An error, or a message of several lines, stays until it is dismissed.
export function toast(message, { bad = false } = {}) {
  const note = document.createElement("p");
  note.className = bad ? "toast bad" : "toast";
  const close = Object.assign(document.createElement("button"), { textContent: "×", ariaLabel: "Dismiss" });
  close.addEventListener("click", () => note.remove());
  note.append(message, close);
  document.getElementById("toasts").replaceChildren(note);
  if (!bad && !message.includes("\n")) setTimeout(() => note.remove(), SHOWN_MS);
}

export function toastOnNextPage(message) {
  if (message) sessionStorage.setItem("toast", message);
}

export function showSavedToast() {
  const message = sessionStorage.getItem("toast");
  sessionStorage.removeItem("toast");
  if (message) toast(message);
}
