// Keel tells a file's contents by its name. An export rarely has the right one, so the person can say instead.
const picker = document.querySelector("#upload [type=file]");
const list = document.getElementById("chosen-files");

picker?.addEventListener("change", () => list.replaceChildren(...[...picker.files].map(row)));

function row({ name }) {
  const label = document.getElementById("chosen-file").content.firstElementChild.cloneNode(true);
  label.querySelector("span").textContent = name;
  return label;
}

export function nameFiles(data) {
  const kinds = list.querySelectorAll("select");
  data.delete("files");
  for (const [at, file] of [...picker.files].entries()) {
    data.append("files", file, kinds[at].value ? file.name.replace(/^.*(?=\.)/, kinds[at].value) : file.name);
  }
  return data;
}
