// What the editor needs of the notebook around it: that its output is current, and that it is saved.

// The kernel updates an output only in the page that ran its cell, and so not after a reload. JupyterLab and
// Notebook 7 let a widget reach the notebook, and there it writes the output itself.
function keepOutputCurrent(widget) {
  const { data, metadata, picture } = widget.get("_output");
  for (const { outputs } of (data && widget.widget_manager?.context?.model?.cells) || []) {
    for (let index = 0; index < outputs?.length; index++) {
      const output = outputs.get(index), kept = output.metadata?.theorycheck;
      const svg = "image/svg+xml";
      if (kept?.picture === metadata.theorycheck.id && String(output.data[svg]) !== picture.data[svg]) {
        outputs.set(index, { output_type: "display_data", ...picture });
      }
      if (kept?.id !== metadata.theorycheck.id) continue;
      const isSame = String(output.data["text/html"]) === data["text/html"];
      if (isSame && kept.draft?.time === metadata.theorycheck.draft?.time) continue;
      outputs.set(index, { output_type: "display_data", data, metadata });
    }
  }
}

// Where the notebook is out of reach, the key is pressed again outside the editor, as Jupyter ignores keys in it.
async function saveNotebook(widget, root, { key, code, keyCode, ctrlKey, metaKey }) {
  const context = widget.widget_manager?.context;
  if (context?.save) return context.save();
  const init = { key, code, keyCode, ctrlKey, metaKey, bubbles: true, cancelable: true, composed: true };
  root.parentElement?.dispatchEvent(new KeyboardEvent("keydown", init));
}
