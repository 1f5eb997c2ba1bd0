"use strict";
// Filtering, copying and following old links. Everything else on the page works without this script.

const form = document.getElementById("filters");
const lostLink = document.getElementById("lost-link");
const findings = [...document.querySelectorAll("#findings .finding")];

function applyFilters() {
  const { search, ...facets } = Object.fromEntries(new FormData(form));
  const words = search.toLowerCase().replaceAll("`", "").split(/\s+/);
  const chosen = Object.entries(facets).filter(([, value]) => value);
  for (const finding of findings) {
    finding.hidden =
      chosen.some(([facet, value]) => finding.dataset[facet] !== value) ||
      words.some((word) => !finding.dataset.search.includes(word));
  }
  const shown = findings.filter((finding) => !finding.hidden).length;
  const [some, all] = [shown, findings.length].map((count) => count.toLocaleString("en"));
  document.getElementById("matches").textContent =
    shown === findings.length ? "" : `Showing ${some} of ${all} findings.`;
}

// A link outlives its report: the finding may since be set aside, gone, or part of another.
function placeOf(id) {
  const places = ["finding", "set-aside", "gone"].map((kind) => document.getElementById(`${kind}-${id}`));
  return places.find(Boolean) ?? document.querySelector(`[data-ids~="${id}"]`);
}

function reveal(hash) {
  const id = hash.match(/^#(?:finding|set-aside|gone)-(\w+)$/)?.[1];
  const place = id && placeOf(id);
  lostLink.hidden = !id || Boolean(place);
  if (!id) return;
  if (!place) {
    lostLink.textContent = `This report has no finding #${id}. It may be fixed, have a new id since an edit, or lie in code that was not checked.`;
    lostLink.scrollIntoView();
    return;
  }
  if (place.hidden) {
    form.reset();
    applyFilters();
  }
  place.open = true;
  if (hash !== `#${place.id}`) location.replace(`#${place.id}`);
  place.scrollIntoView();
}

// Pages served over plain HTTP, as CI artifacts often are, get no clipboard API.
function copyBySelecting(text) {
  const field = Object.assign(document.createElement("textarea"), { value: text });
  field.className = "offstage";
  document.body.append(field);
  field.select();
  // The field itself has lost the carriage returns that a diff may need.
  field.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  });
  const isCopied = document.execCommand("copy");
  field.remove();
  return isCopied;
}

async function copy(button) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
  } catch {
    isCopied = copyBySelecting(button.dataset.copy);
    button.focus();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = isCopied ? "Copied" : "Could not copy";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

for (const control of document.querySelectorAll("#filters, [data-copy]")) control.hidden = false;
form?.addEventListener("input", applyFilters);
form?.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  // A link to where the address already points fires no hashchange.
  if (target.hash && target.hash === location.hash) reveal(target.hash);
});
addEventListener("hashchange", () => reveal(location.hash));
// After Back, the browser refills the form once this script has run, and fires no input event.
if (form) addEventListener("pageshow", () => setTimeout(applyFilters));
reveal(location.hash);
