function download(name, rows) {
  const quoted = (cell) => (/[",;\t\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = rows.map((row) => `${row.map(quoted).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

// A browser may refuse local pages any store.
function stored(use, hasAnswers) {
  try {
    use((at) => `${table.key}-${at}`);
  } catch {
    document.getElementById("forgetful").hidden = false;
    onbeforeunload = (event) => hasAnswers() && event.preventDefault();
  }
}
