// The scorecard's keys, and the sign of life that keeps an item with its reviewer.
const RENEW_MILLISECONDS = 60_000;
const claim = document.querySelector("#claim");
const comment = document.querySelector("#comment");
const enterFails = document.querySelector("#enter-fails");
const main = document.querySelector("main");
let renewedAt = Date.now();
// The key that opened the comment. While it is held, it must not be typed there.
let openingKey = null;

function renewClaim() {
  if (!claim || Date.now() - renewedAt < RENEW_MILLISECONDS) return;
  renewedAt = Date.now();
  htmx.trigger(claim, "still-here");
}

function openComment(key) {
  openingKey = key;
  enterFails.hidden = key !== "f";
  comment.focus();
  comment.scrollIntoView({ block: "nearest" });
  comment.setSelectionRange(comment.value.length, comment.value.length);
}

/** Answers the first signal that has no answer yet, or else the last one again. */
function answerSignal(answer) {
  const signals = [...document.querySelectorAll(".opinion")];
  const open = signals.find((signal) => !signal.querySelector(":checked"));
  (open ?? signals.at(-1))?.querySelector(`[value=${answer}]`).click();
}

const ACTIONS = {
  a: () => answerSignal("agree"),
  d: () => answerSignal("disagree"),
  c: () => openComment("c"),
  f: () => openComment("f"),
};

function onKeyInComment(event) {
  const isFailing = event.key === "Enter" && !event.shiftKey && !enterFails.hidden;
  if (event.isComposing) return;
  if (event.repeat && event.key.toLowerCase() === openingKey) {
    event.preventDefault();
  } else if (event.key === "Escape") {
    main.focus({ preventScroll: true });
  } else if (isFailing) {
    event.preventDefault();
    document.querySelector("#fail").click();
  }
}

function onKey(event) {
  if (event.target === comment) return onKeyInComment(event);
  const isTyping = event.target.matches("[type=search], dialog *");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const action = ACTIONS[event.key.toLowerCase()];
  if (action && !isTyping && !hasModifier && !event.repeat) {
    event.preventDefault();
    action();
  }
}

// Only a person at work renews it, so a page that was left open lets its item go.
for (const type of ["keydown", "pointermove", "scroll"]) {
  addEventListener(type, renewClaim, { capture: true, passive: true });
}

if (comment) {
  document.addEventListener("keydown", onKey);
  document.addEventListener("keyup", () => (openingKey = null));
  comment.addEventListener("blur", () => {
    // Switching windows blurs it too, and then the person comes back to it.
    if (document.activeElement !== comment) enterFails.hidden = true;
  });
  // So that the arrow keys and the space bar scroll the transcript.
  main.focus({ preventScroll: true });
}
