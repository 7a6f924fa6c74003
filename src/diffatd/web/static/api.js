// The server's routes. A refusal becomes an Error that holds its message.

export const settings = JSON.parse(document.body.dataset.settings);
const OWN = /^(view|position|picture|measure)\b/; // These are no part of the public routes.

async function send(path, options = {}) {
  const headers = { Authorization: `Bearer ${settings.token}` };
  const response = await fetch(`/${OWN.test(path) ? "page" : "api"}/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Is diffatd serve still running?");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new Error(reply.error ?? `The server failed, with status ${response.status}.`);
}

function query(route, values = {}) {
  const given = Object.entries(values).filter(([, value]) => value !== null);
  return send(`${route}?${new URLSearchParams(given)}`);
}

export const get = async (route, values) => (await query(route, values)).json();
export const blob = async (route, values) => (await query(route, values)).blob();
export const picture = async (layer, at) => createImageBitmap(await blob("picture", { layer, at }));
export const post = async (route, values = {}) =>
  (await send(route, { method: "POST", body: JSON.stringify(values) })).json();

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
