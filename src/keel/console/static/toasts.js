const SHOWN_MS = 7000;

// An error, or a message of several lines, stays until it is dismissed.
export function toast(message, { bad = false, task } = {}) {
  const note = document.createElement("p");
  note.className = bad ? "toast bad" : "toast";
  const close = Object.assign(document.createElement("button"), { textContent: "×", ariaLabel: "Dismiss" });
  close.addEventListener("click", () => note.remove());
  const link = Object.assign(document.createElement("a"), { textContent: "Open it", href: `/console/tasks/${task}` });
  note.append(message, task ? link : "", close);
  document.getElementById("toasts").replaceChildren(note);
  if (!bad && !message.includes("\n")) setTimeout(() => note.remove(), SHOWN_MS);
}

export function toastOnNextPage(message, task) {
  if (message) sessionStorage.setItem("toast", JSON.stringify({ message, task }));
}

export function showSavedToast() {
  const saved = JSON.parse(sessionStorage.getItem("toast"));
  sessionStorage.removeItem("toast");
  if (saved) toast(saved.message, saved);
}
