// Joins the Ace editor, which django-ace starts on load, to the draft and its problems.
import { hold, send } from "./outbox.js";
import { draw } from "./parts.js";

const PAUSE_MS = 500;

addEventListener("load", () => {
  const problems = document.querySelector("#problems");
  const status = document.querySelector("#draft-status");
  const { editor } = document.querySelector("#editor .django-ace-widget");
  const { session } = editor;
  let stamp = status?.dataset.stamp;
  let markers = [];
  let pause = null;

  function markProblems() {
    const found = [...problems.querySelectorAll("[data-line]")].map(({ dataset }) => ({
      row: dataset.line - 1,
      type: dataset.severity,
      text: dataset.text,
    }));
    session.setAnnotations(found);
    markers.forEach((marker) => session.removeMarker(marker));
    markers = found.map(({ row, type }) => session.addMarker(new ace.Range(row, 0, row, 1), `marked ${type}`, "fullLine"));
  }

  const isStale = () => status && "stale" in status.dataset;

  function save() {
    clearTimeout(pause?.timer);
    send(location.pathname, () => ({ text: editor.getValue(), stamp }), (html) => {
      draw(html);
      if (!isStale()) stamp = status.dataset.stamp;
    });
    pause?.resolve();
    pause = null;
  }

  editor.setOptions({ enableKeyboardAccessibility: true, textInputAriaLabel: "JSON" });
  editor.commands.addCommand({ name: "save", bindKey: { win: "Ctrl-S", mac: "Command-S" }, exec: save });
  session.on("change", () => {
    if (!pause) hold(new Promise((resolve) => (pause = { resolve })));
    clearTimeout(pause.timer);
    pause.timer = setTimeout(save, PAUSE_MS);
  });
  document.addEventListener("redrawn", markProblems);
  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-abandon]")) delete status.dataset.stale;
    if (target.closest("[data-insist]")) {
      stamp = status.dataset.stamp;
      save();
    }
    const line = target.closest("#problems [data-line]")?.dataset.line;
    if (!line) return;
    editor.gotoLine(Number(line));
    editor.focus();
  });
  addEventListener("beforeunload", (event) => isStale() && event.preventDefault());
  markProblems();
});
