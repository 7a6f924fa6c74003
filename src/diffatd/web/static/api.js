// The server's routes. A refusal becomes an Error that holds its message.

export const settings = JSON.parse(document.body.dataset.settings);
const TRIES = 3;
const RETRY_MS = 120_000;
const unanswered = new Map(); // The key of each change that may or may not have been made, and when.

// A path that starts with "page/" is no part of the public routes.
async function send(path, options = {}) {
  const headers = { Authorization: `Bearer ${settings.token}`, ...options.headers };
  const response = await fetch(path.startsWith("page/") ? `/${path}` : `/api/${path}`, { ...options, headers }).catch(lost);
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw Object.assign(new Error(plain(reply.error ?? `The server failed, with status ${response.status}.`)), { lost: response.status > 500, spent: response.status === 409 });
}

function lost() {
  throw Object.assign(new Error("The server does not answer. Is diffatd serve still running?"), { lost: true });
}

// Without the asides for people at a command line.
const plain = (message) => message.replace(/ \((--|`)[^)]*\)/g, "").replaceAll("`", "");

function query(route, values = {}) {
  const given = Object.entries(values).filter(([, value]) => value !== null);
  return send(`${route}?${new URLSearchParams(given)}`);
}

export const get = async (route, values) => (await query(route, values)).json();
export const blob = async (route, values) => (await query(route, values)).blob();
export const picture = async (values) => createImageBitmap(await blob("page/picture", values));

// A change whose reply is lost is sent again under the same key, so the server makes it only once.
export async function post(route, values = {}) {
  const body = JSON.stringify(values);
  const earlier = unanswered.get(route + body);
  const key = Date.now() - earlier?.time < RETRY_MS ? earlier.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.delete(route + body);
  for (let tries = 1; ; tries++) {
    try {
      const response = await send(route, { method: "POST", body, headers: { "Idempotency-Key": key } });
      return await response.json().catch(lost);
    } catch (error) {
      if (error.lost && tries === TRIES) unanswered.set(route + body, { key, time: Date.now() });
      if (!error.lost || tries === TRIES) throw error;
      await new Promise((resolve) => setTimeout(resolve, 300 * tries));
    }
  }
}

export async function upload(file) {
  const most = Math.floor((0.74 * settings.maxBytes) / 2 ** 20); // Base64 takes a third more.
  if (file.size > most * 2 ** 20) throw new Error(`The file is over ${most} MB; use diffatd tell.`);
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(new Error("The file could not be read; choose it again."));
    reader.readAsDataURL(file);
  });
  return { name: file.name, data: reader.result.split("base64,")[1] ?? "" };
}
