// Gestures of the panes that browse a store or database, and map columns.

const choices = (form) => [...form.querySelectorAll(".choice-list button")];

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-choice-filter]")) {
    const wanted = target.value.toLowerCase();
    for (const choice of choices(target.form)) {
      choice.hidden = !choice.querySelector("[data-name]").textContent.toLowerCase().includes(wanted);
    }
  } else if (target.matches(".choice-mapping input[list]")) {
    const row = target.closest("tr");
    row.querySelector("[type=checkbox]").checked = [...row.querySelectorAll("[list]")].every((box) => box.value);
    // They were about the name that it had.
    row.querySelector(".badge")?.remove();
    target.closest("td").nextElementSibling.textContent = "";
  }
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const { target } = event;
  if (!step || !target.matches("[data-choice-filter], .choice-list button")) return;
  event.preventDefault();
  const stops = [target.form.querySelector("[data-choice-filter]"), ...choices(target.form).filter((each) => !each.hidden)];
  stops[stops.indexOf(target) + step]?.focus();
});
