const all = (selector) => [...document.querySelectorAll(selector)];
const [hits, steps, answers] = [all(".hit"), all(".steps button"), all(".answers button")];
const verdicts = hits.map(() => "");
let current = 0;

// One entry for each hit, so that two tabs of a review do not overwrite each other.
const keep = (use) => stored(use, () => verdicts.some(Boolean));

function recall() {
  keep((key) => hits.forEach((_, at) => (verdicts[at] = localStorage.getItem(key(at)) ?? "")));
}

function draw() {
  const judged = verdicts.filter(Boolean).length;
  hits.forEach((hit, at) => {
    hit.hidden = at !== current;
    steps[at].className = verdicts[at];
    steps[at].ariaCurrent = at === current;
  });
  for (const part of all("[data-label]")) part.hidden = part.dataset.label !== hits[current].dataset.of;
  for (const answer of answers) answer.ariaPressed = answer.dataset.verdict === verdicts[current];
  document.getElementById("progress").textContent = `${judged} of ${hits.length} judged`;
  document.getElementById("done").hidden = judged < hits.length;
}

function toggleSound() {
  hits[current].querySelector("button[data-sound]")?.click();
}

function visit(at) {
  stop();
  current = Math.min(Math.max(at, 0), hits.length - 1);
  draw();
  toggleSound();
}

function judge(verdict) {
  verdicts[current] = verdict;
  keep((key) => localStorage.setItem(key(current), verdict));
  const next = [verdicts.indexOf("", current), verdicts.indexOf("")].find((at) => at >= 0);
  if (verdict && next !== undefined) return visit(next);
  stop();
  draw();
}

// A row without a verdict is left out, lest it be read as a label.
function save() {
  const rows = table.rows.map((row, at) => [...row, verdicts[at]]).filter((row) => row.at(-1));
  download(table.name, [table.header, ...rows]);
}

const keys = {
  " ": toggleSound,
  arrowleft: () => visit(current - 1),
  arrowright: () => visit(current + 1),
  delete: () => judge(""),
  backspace: () => judge(""),
};
for (const answer of answers) answer.onclick = keys[answer.dataset.key] = () => judge(answer.dataset.verdict);
steps.forEach((step, at) => (step.onclick = () => visit(at)));
document.getElementById("save").onclick = save;
document.addEventListener("keydown", (event) => {
  const act = keys[event.key.toLowerCase()];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key held down must not judge hits that nobody heard.
  if (!event.repeat) act();
});
// Some browsers press the focused button when Space comes up, which would give its verdict again.
document.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
addEventListener("storage", () => (recall(), draw()));

recall();
current = Math.max(verdicts.indexOf(""), 0);
draw();
