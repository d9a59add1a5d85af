// A box is saved when it is left. So is one where typing pauses, but for a name:
// half of one would be written into every prompt.
let typing = false, pause;
addEventListener("input", ({ target }) => {
  if (!target.matches("#write textarea, #write input[type=text]")) return;
  typing = true;
  clearTimeout(pause);
  if (!target.closest("#name")) pause = setTimeout(() => target.dispatchEvent(new Event("blur")), 700);
}, true);
addEventListener("blur", ({ target }) => { typing &&= target === window; }, true);
addEventListener("beforeunload", (event) => {
  if (typing || document.querySelector("#notice .error")) event.preventDefault();
});
