const controls = [...document.querySelectorAll("[data-key]")];
const saveButton = document.getElementById("save");
// Only what was touched on this page, by control. An empty answer takes one back.
const answers = new Map();
const CANNOT_TELL = "cannot tell";
const NEW_NAME = "\n";

const idOf = (control) => control.closest(".bout").dataset.id;
const slotOf = (control) => `${idOf(control)}-${control.dataset.key}`;
const valueOf = (control) => answers.get(control) ?? control.dataset.stored;
const keep = (use) => stored(use, () => answers.size > 0);

function dogNames() {
  const typed = [...answers].filter(([control]) => control.dataset.key === "dog").map(([, name]) => name);
  return [...new Set([...names.dog, ...typed, "another dog"])].filter((name) => name && name !== CANNOT_TELL);
}

function draw() {
  const choices = { ...names, dog: dogNames() };
  for (const control of controls) {
    const key = control.dataset.key;
    if (key === "verdict") {
      control.checked = valueOf(control) === "absent";
      continue;
    }
    const options = [...choices[key].map((name) => new Option(name, name)), new Option("I cannot tell", CANNOT_TELL)];
    control.replaceChildren(control.options[0], ...options, ...(key === "dog" ? [new Option("A new name…", NEW_NAME)] : []));
    control.value = valueOf(control);
    control.classList.toggle("given", Boolean(control.value));
    control.closest(".question").querySelector(".agree")?.toggleAttribute("hidden", Boolean(control.value));
  }
  saveButton.disabled = !answers.size;
  saveButton.textContent = `Save ${answers.size || ""} answer${answers.size === 1 ? "" : "s"}`;
}

function answer(control, value) {
  answers.set(control, value);
  keep((key) => localStorage.setItem(key(slotOf(control)), value));
}

function spelled(typed) {
  const name = typed.trim().replace(/\s+/g, " ").slice(0, 80);
  return [CANNOT_TELL, ...dogNames()].find((known) => known.toLowerCase() === name.toLowerCase()) ?? name;
}

function changed(control) {
  if (control.dataset.key === "verdict") {
    answer(control, control.checked ? "absent" : "present");
  } else if (control.value !== NEW_NAME) {
    answer(control, control.value);
  } else {
    const name = spelled(prompt("What is this dog called?") ?? "");
    if (name) answer(control, name);
  }
  draw();
}

// Cells that were not touched stay as Harken wrote them, which is how it knows them for its own.
function save() {
  const header = [...table.header, "confirmed", "verdict"];
  const rows = new Map();
  for (const [control, value] of answers) {
    const [id, key] = [idOf(control), control.dataset.key];
    const row = rows.get(id) ?? [...table.rows[id], "", ""];
    row[header.indexOf(key)] = value.replace(/^(?='*[\s"]*(?:[=@]|[-+](?![\d.]*$)))/, "'");
    if (key !== "verdict") row[header.indexOf("confirmed")] += `${key} `;
    rows.set(id, row);
  }
  download(table.name, [header, ...rows.values()]);
}

function recall() {
  keep((key) => {
    for (const control of controls) {
      const value = localStorage.getItem(key(slotOf(control)));
      if (value !== null) answers.set(control, value);
    }
  });
  draw();
}

for (const control of controls) control.onchange = () => changed(control);
for (const button of document.querySelectorAll(".agree")) {
  button.onclick = () => (answer(button.parentNode.querySelector("select"), button.dataset.value), draw());
}
for (const form of document.querySelectorAll(".naming")) {
  let last = "";
  form.onsubmit = (event) => {
    event.preventDefault();
    const name = spelled(form.elements[0].value);
    if (!name) return;
    // A bout that was given to another dog, or said to be no bark, stays so.
    for (const bout of form.parentNode.querySelectorAll(".bout:not(:has(input:checked))")) {
      const control = bout.querySelector('[data-key="dog"]');
      if (["", last].includes(valueOf(control))) answer(control, name);
    }
    last = name;
    draw();
  };
}
saveButton.onclick = save;
addEventListener("storage", recall);
recall();
