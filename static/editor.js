// Joins the Ace editor, which django-ace starts on load, to the server's list of problems.

addEventListener("load", () => {
  const form = document.querySelector("#editor");
  const problems = form.querySelector("#problems");
  const unsaved = document.querySelector("#unsaved");
  const { editor } = form.querySelector(".django-ace-widget");
  const { session } = editor;
  let markers = [];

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

  editor.setOptions({ enableKeyboardAccessibility: true, textInputAriaLabel: "JSON" });
  editor.commands.addCommand({
    name: "save",
    bindKey: { win: "Ctrl-S", mac: "Command-S" },
    exec: () => form.requestSubmit(),
  });
  session.on("change", () => {
    unsaved.hidden = false;
    htmx.trigger(problems, "edited");
  });
  problems.addEventListener("htmx:afterSwap", markProblems);
  problems.addEventListener("click", ({ target }) => {
    const line = target.closest("[data-line]")?.dataset.line;
    if (!line) return;
    editor.gotoLine(Number(line));
    editor.focus();
  });
  addEventListener("submit", (event) => (unsaved.hidden ||= event.target === form && !event.defaultPrevented));
  addEventListener("beforeunload", (event) => unsaved.hidden || event.preventDefault());
  markProblems();
  if (!unsaved.hidden) problems.querySelector("[data-line][data-severity=error]")?.click();

  // An activity's pane leads here with its name.
  const activity = new URLSearchParams(location.search).get("activity");
  if (activity && editor.find(`"name": ${JSON.stringify(activity)}`)) {
    editor.renderer.updateFull(true);
    editor.scrollToLine(editor.getCursorPosition().row - 1);
  }
});
