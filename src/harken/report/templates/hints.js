const hint = document.getElementById("hint");

function showHint(event) {
  const mark = event.target.closest("[data-hint]");
  hint.hidden = !mark;
  if (!mark) return;
  hint.textContent = [mark.closest("[data-name]")?.dataset.name, mark.dataset.hint].filter(Boolean).join("\n");
  const room = document.documentElement.clientWidth - hint.offsetWidth - 8;
  hint.style.left = `${Math.max(Math.min(event.clientX + 12, room), 8)}px`;
  hint.style.top = `${Math.max(event.clientY - hint.offsetHeight - 12, 8)}px`;
}

// A touch screen has no hovering, so a tap shows the hint too.
for (const type of ["pointermove", "pointerdown"]) document.addEventListener(type, showHint);
document.addEventListener("scroll", () => (hint.hidden = true), true);
