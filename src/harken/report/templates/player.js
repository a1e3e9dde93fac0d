const sound = new Audio();
let playing = null;

function stop() {
  sound.pause();
  playing?.setAttribute("aria-pressed", "false");
  playing = null;
}

function moveCursor(button) {
  if (playing !== button) return;
  const [from, to] = [Number(button.dataset.from), Number(button.dataset.to)];
  const share = sound.currentTime / sound.duration || 0;
  button.querySelector(".cursor").style.left = `${from + share * (to - from)}%`;
  requestAnimationFrame(() => moveCursor(button));
}

function play(button) {
  playing = button;
  button.setAttribute("aria-pressed", "true");
  sound.src = button.dataset.sound;
  // A later click interrupts this sound, which must not stop that one in turn.
  sound.play().catch((error) => error.name !== "AbortError" && stop());
  moveCursor(button);
}

sound.addEventListener("ended", stop);
document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-sound]");
  if (!button) return;
  const wasPlaying = playing === button;
  stop();
  if (!wasPlaying) play(button);
});
