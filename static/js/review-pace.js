// Keeps a held key or a double press from deciding the next item unseen.
// It isn't a module, so that it listens before the page's shortcuts do.
{
  const JUST_DECIDED = "memoryhub-just-decided";
  const QUIET_MILLISECONDS = 600;
  // The person may have stopped the sending, so the keys come back after this long.
  const SENDING_MILLISECONDS = 10_000;
  let timer = null;
  let isSending = false;
  let isSettling = sessionStorage.getItem(JUST_DECIDED) !== null;
  sessionStorage.removeItem(JUST_DECIDED);

  function showState() {
    for (const button of document.querySelectorAll("button[name=verdict]")) {
      button.ariaDisabled = isSettling || isSending;
    }
  }

  function resumeAfter(milliseconds) {
    showState();
    clearTimeout(timer);
    timer = setTimeout(() => {
      isSettling = isSending = false;
      showState();
    }, milliseconds);
  }

  function isVerdictKey(key) {
    const buttons = [...document.querySelectorAll("button[name=verdict]")];
    return key === "f" || buttons.some((button) => button.ariaKeyShortcuts === key);
  }

  addEventListener("DOMContentLoaded", () => resumeAfter(QUIET_MILLISECONDS));

  addEventListener(
    "keydown",
    (event) => {
      const isShortcut = !event.target.matches("textarea, [type=search], dialog *");
      const isTooEarly = isSettling && isVerdictKey(event.key.toLowerCase());
      if (!isShortcut || !(isSending || isTooEarly)) return;
      event.stopImmediatePropagation();
      // The wait starts again, so no run of presses gets through, however long.
      if (!isSending) resumeAfter(QUIET_MILLISECONDS);
    },
    { capture: true },
  );

  addEventListener(
    "submit",
    (event) => {
      if (!event.target.matches("[data-verdict]")) return;
      if (isSettling || isSending) {
        event.preventDefault();
        event.stopImmediatePropagation();
        return;
      }
      isSending = true;
      sessionStorage.setItem(JUST_DECIDED, "");
      resumeAfter(SENDING_MILLISECONDS);
    },
    { capture: true },
  );
}
