// The demo: stepping through a simulated search, and who won.

import { post } from "api";
import { $ } from "dom";
import { handle } from "submitting";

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

export async function showResult({ done }) {
  if (done && $("result").hidden) {
    const { winner, message } = await post("page/result");
    $("winner").textContent = winner;
    $("score").textContent = message;
  }
  const ending = done && $("result").hidden;
  $("result").hidden = !done;
  $("steps").hidden = done;
  if (ending) $("result").scrollIntoView({ block: "nearest" });
}
