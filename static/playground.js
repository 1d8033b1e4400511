// Streams a reply into the chat, then lets the server redraw the turn and the inspector.
import { toast } from "./app.js";

const composer = document.querySelector("#composer");
const box = composer.elements.message;
const scroller = document.querySelector("#chat");
let inFlight = null;

const toEnd = () => (scroller.scrollTop = scroller.scrollHeight);

function bubble(role, text) {
  const message = document.querySelector(`#${role}-bubble`).content.firstElementChild.cloneNode(true);
  document.querySelector("#turns .empty")?.remove();
  document.querySelector("#turns").append(message);
  const said = message.querySelector(".said");
  said.textContent = text;
  toEnd();
  return said;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (pending + chunk.value).split("\n");
    pending = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function setBusy(controller) {
  inFlight = controller;
  composer.querySelector("[type=submit]").hidden = Boolean(controller);
  composer.querySelector("[data-stop]").hidden = !controller;
}

async function send(text, { isRetry = false } = {}) {
  if (inFlight || !text.trim()) return;
  const body = new URLSearchParams(new FormData(composer));
  body.set("message", text);
  setBusy(new AbortController());
  document.querySelector("#unanswered")?.remove();
  document.querySelector(".toasts").replaceChildren();
  if (!isRetry) bubble("user", text);
  const reply = bubble("assistant", "…");
  let [received, last, isAccepted] = ["", {}, false];
  try {
    const response = await fetch(composer.action, { method: "POST", body, signal: inFlight.signal, headers: { "HX-Request": "true" } });
    if (response.headers.has("HX-Redirect")) return location.reload();
    if (!response.ok) throw new Error(await response.text());
    isAccepted = true;
    for await (last of events(response)) {
      if (last.text) reply.textContent = received += last.text;
      toEnd();
    }
    if (!last.done) throw new Error(last.error ?? "The reply was cut off. Try again.");
  } catch (error) {
    if (error.name !== "AbortError") toast(error instanceof TypeError ? "MemoryHub can't be reached. Try again." : error.message);
    if (!isAccepted && !isRetry) box.value ||= text;
  }
  // An agent without memory stores nothing, so there would be nothing to redraw from.
  if (last.stored !== false) await htmx.ajax("GET", composer.dataset.page, { source: "#redraw", target: "#turns" }).catch(() => {});
  setBusy(null);
  toEnd();
  box.focus();
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  if (inFlight) return;
  const text = box.value;
  box.value = "";
  send(text);
});

box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    composer.requestSubmit();
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-say], [data-retry], [data-stop]");
  if (button?.matches("[data-stop]")) inFlight?.abort();
  else if (button) send(button.dataset.say ?? button.dataset.retry, { isRetry: "retry" in button.dataset });
});

toEnd();
