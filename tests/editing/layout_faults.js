(root) => {
    const box = (element) => element.getBoundingClientRect(), faults = [];
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1;
    const texts = [...root.querySelectorAll(".tc-canvas text")], frame = box(root.querySelector("svg"));
    texts.forEach((text, i) => {
        const own = box(text), shape = box(text.previousElementSibling);
        if (!within(own, frame) || own.top < frame.top || own.bottom > frame.bottom || !within(own, shape))
            faults.push(`cut: ${text.textContent}`);
        for (const other of texts.slice(0, i))
            if (meet(shape, box(other))) faults.push(`${text.textContent} on ${other.textContent}`);
    });
    for (const each of root.querySelectorAll("button, select, input, textarea, p, td, img, li"))
        if (each.offsetParent && !within(box(each), box(root))) faults.push(`outside: ${each.outerHTML.slice(0, 80)}`);
    return faults;
}
