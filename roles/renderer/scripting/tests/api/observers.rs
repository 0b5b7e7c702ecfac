//! The observers of the tree and of boxes, and the events of images.

use scripting::Resource;

use crate::tab::Tab;

#[test]
fn mutations_come_in_one_batch_with_what_was_asked_for() {
    let tab = Tab::open(
        "<div id=d><p id=p title=old>text</p><i></i></div><script>
        const names = nodes => nodes.map(node => node.nodeName).join(), gone = p;
        const observer = new MutationObserver(records => records.forEach(it => log(it.type,
            it.target.nodeName, it.oldValue, names(it.addedNodes), names(it.removedNodes), it.nextSibling)));
        observer.observe(d, { subtree: true, childList: true, characterData: true,
            attributeFilter: ['title'], attributeOldValue: true });
        gone.lang = 'x'; gone.firstChild.data = 'new'; gone.remove(); gone.title = 'removed';
        d.innerHTML = '<b></b><u></u>'; d.append(d.firstChild);
        log('first');</script><script>gone.title = 'unwatched'; d.title = 'x'; observer.disconnect()</script>",
    );
    let expected = [
        "first",
        "characterData #text null   null",
        "childList DIV null  P <i>",
        "attributes P old   null",
        "childList DIV null B,U I null",
        "childList DIV null  B <u>",
        "childList DIV null B  null",
    ];
    assert_eq!(tab.lines(), expected);
}

#[test]
fn boxes_are_observed_at_first_and_then_only_when_they_change() {
    let mut tab = Tab::open(
        "<body style=margin:0><div id=a style='height:600px;padding:0 10px'></div><div id=b style=height:9px></div>
        <script>const seen = new IntersectionObserver(all => all.forEach(it =>
            log(it.target.id, it.isIntersecting, it.intersectionRatio)));
        seen.observe(a); seen.observe(b);
        new ResizeObserver(([{ contentRect }]) => log(contentRect.width, contentRect.height)).observe(a);
        setTimeout(() => b.title = 'x', 100); setTimeout(() => a.style.height = '50px', 200)</script>",
    );
    tab.wait(199);
    assert_eq!(tab.lines(), ["a true 0.5", "b false 0", "380 600"]);
    tab.wait(100);
    assert_eq!(tab.lines(), ["b true 1", "380 50"]);
    assert_eq!(tab.scripts.next_due(), None);
}

#[test]
fn an_image_outside_the_document_is_loaded_once_and_heard_of() {
    let mut tab = Tab::open(
        "<script>const image = new Image(); image.src = 'a'; image.src = 'b'; log(image.complete);
        image.onload = () => log(image.complete, image.width); image.decode().then(() => log('decoded'))</script>",
    );
    let images = tab.record.borrow().images.clone();
    assert_eq!(images.len(), 1);
    tab.scripts.resource_ended(images[0], Resource::Image(3, 4));
    tab.wait(0);
    assert_eq!(tab.lines(), ["false", "true 3", "decoded"]);
}
