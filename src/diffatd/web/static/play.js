// The demo: stepping through a simulated search, and who won.

import { post } from "api";
import { $ } from "dom";
import { handle } from "submitting";

let scene = null; // With what was missed.
const running = () => $("run").getAttribute("aria-pressed") === "true";

function setRunning(on) {
  $("run").setAttribute("aria-pressed", on);
  $("run").textContent = on ? "Pause" : "Run";
}

export function watchPlay(map, { refresh, stop }) {
  $("play").hidden = false;
  document.body.classList.add("playing");
  handle("pick", refresh, async () => {
    const [, across, down] = map.selection.to;
    await post("page/measure", { row: Math.floor(down), col: Math.floor(across) });
  });
  handle("play", refresh, async (_, action) => {
    if (action === "again") {
      await stop();
      await post("page/again").finally(() => location.reload());
      return new Promise(() => {}); // The page is about to go.
    }
    const { done } = await post("page/measure").catch((error) => {
      setRunning(false);
      throw error;
    });
    if (done) setRunning(false);
  });
  setInterval(() => running() && $("play").requestSubmit(), 80);
  $("run").onclick = () => setRunning(!running());
}

// The scene shows only at the end, and so not while an earlier moment is looked at.
export async function showResult(map, isNow) {
  const { done } = map.view.status;
  if (isNow && done && $("result").hidden) {
    const { winner, message, missed } = await post("page/result");
    $("winner").textContent = winner;
    $("score").textContent = message;
    scene = await createImageBitmap(new Blob([Uint8Array.from(atob(missed), (letter) => letter.charCodeAt(0))]));
  }
  map.pictures.missed = isNow && done ? scene : null;
  $("missed-key").hidden = !map.pictures.missed;
  map.draw();
  if (!isNow) return;
  const ending = done && $("result").hidden;
  $("result").hidden = !done;
  $("steps").hidden = done;
  if (ending) $("result").scrollIntoView({ block: "nearest" });
}
