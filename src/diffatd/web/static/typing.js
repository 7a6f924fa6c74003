// Outcomes that are typed while the one before is still being recorded wait their turn.

export function typeAhead(form) {
  const field = form.elements.outcome;
  let text = ""; // With a line break for each Enter.
  let placed = false; // Whether there is a place for it to go to.

  field.addEventListener("beforeinput", (event) => {
    if (form.getAttribute("aria-busy") !== "true" || event.inputType === "insertLineBreak") return;
    event.preventDefault();
    text = event.inputType.startsWith("delete") ? text.replace(/.$/, "") : text + (event.data ?? "");
  });

  return {
    text: () => text,
    start: () => (placed = false),
    keep: (kept, hasPlace) => ([text, placed] = [kept, hasPlace]),
    whileBusy: (pressed) => (text += pressed === "enter" && /.$/.test(text) ? "\n" : ""),
    then(message) {
      const [first, ...rest] = text.split("\n");
      const welcome = placed && !field.value && !message.classList.contains("error");
      if (text && !welcome) {
        message.append(` What you typed meanwhile (${text.trim().split("\n").join("; ")}) was not recorded.`);
        message.classList.add("error");
      }
      [text, placed] = [welcome ? rest.join("\n") : "", false];
      if (!welcome || !first) return;
      field.value = first;
      form.dataset.typed = "yes";
      if (rest.length) form.requestSubmit(form.elements.enter);
    },
  };
}
