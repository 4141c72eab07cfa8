// Goes back to the Collection tab after a reload or Back. Gradio forgets its tab, and starts a
// tab's own script only once that is shown, so this one runs with the first tab.

let touched = false;
for (const type of ['pointerdown', 'keydown']) addEventListener(type, () => (touched = true), true);

/** Gradio may not have drawn its tabs yet, and may reset them while it starts. */
function returnToDesk(tries) {
  if (!document.querySelector('[data-tab-id=collection][aria-selected=true]')) {
    document.querySelectorAll('[data-tab-id=collection]').forEach((tab) => tab.click());
  }
  if (tries) setTimeout(() => touched || returnToDesk(tries - 1), 100);
}

if (history.state?.deskShown) returnToDesk(50);
addEventListener('popstate', () => history.state?.deskShown && returnToDesk(0));
