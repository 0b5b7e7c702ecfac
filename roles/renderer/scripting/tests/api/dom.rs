//! The tree, attributes and styles.

use crate::tab::{Tab, passes};

#[test]
fn a_node_has_one_wrapper_however_it_is_found() {
    passes(
        "<ul id=list><li class='a b'>1</li> <li name=n>2</li></ul>",
        "const first = document.querySelector('#list .a');
        first.mark = 7;
        same(list, document.getElementById('list'));
        for (const found of [list.firstChild, list.children[0], document.getElementsByClassName('b a')[0],
            list.lastElementChild.previousElementSibling, list.getElementsByTagName('li').item(0)]) same(found.mark, 7);
        same(first.nextSibling.nodeType, Node.TEXT_NODE);
        same([first.closest('ul').id, first.matches('li:first-child'), first.closest('p')], ['list', true, null]);
        same([...document.querySelectorAll('li')].map(item => item.tagName), ['LI', 'LI']);
        same([first instanceof HTMLElement, document.body.contains(first), document.getElementById('no')], [true, true, null]);
        throws('SyntaxError', () => document.querySelector('<'));
        throws('ReferenceError', () => missing);",
    );
}

#[test]
fn nodes_move_and_lists_follow() {
    passes(
        "<p id=p><a>a</a><b>b</b></p>",
        "const { children } = p, [a, b] = children, i = document.createElement('I');
        const order = () => [...p.childNodes].map(node => node.localName ?? node.data).join('');
        same(p.insertBefore(i, b), i); same(order(), 'aib');
        p.appendChild(a); same(order(), 'iba');
        p.prepend('x', a); same(order(), 'xaib');
        a.after(b, i); same(order(), 'xabi');
        b.replaceWith('y'); same(order(), 'xayi');
        same(p.replaceChild(b, a), a); same(order(), 'xbyi');
        same([a.parentNode, a.isConnected, a.textContent, children.length], [null, false, 'a', 2]);
        const fragment = document.createDocumentFragment();
        fragment.append(a, document.createTextNode('z'));
        p.append(fragment); same([order(), fragment.firstChild], ['xbyiaz', null]);
        while (children.length) children[0].remove();
        same(order(), 'xyz');",
    );
}

#[test]
fn a_tree_can_have_no_cycle_and_keeps_its_root() {
    passes(
        "<p id=p><b id=b>text</b></p><template id=t></template>",
        "for (const action of [() => b.append(p), () => p.append(p), () => b.firstChild.appendChild(new Text()),
            () => document.documentElement.remove(), () => document.append(p), () => p.appendChild(document)])
            throws('HierarchyRequestError', action);
        throws('NotFoundError', () => b.removeChild(p));
        throws('NotFoundError', () => b.insertBefore(new Text(), p));
        throws('TypeError', () => p.appendChild('text'));
        throws('InvalidCharacterError', () => document.createElement('#document-fragment'));
        same(p.outerHTML, '<p id=\"p\"><b id=\"b\">text</b></p>');",
    );
}

#[test]
fn inner_html_is_parsed_in_context_and_reads_back() {
    passes(
        "<div id=d><i id=old>kept</i></div><table><tbody id=rows></table><template id=t><p>x</template>",
        r#"const kept = old, html = '<p title="&quot;&amp;"></p><br><!--c-->&lt;<style>a>b{}</style>';
        d.innerHTML = html;
        same([d.innerHTML, kept.textContent, document.getElementById('old')], [html, 'kept', null]);
        rows.innerHTML = '<tr><td>1';
        rows.insertAdjacentHTML('afterbegin', '<tr><td>0');
        same(rows.innerHTML, '<tr><td>0</td></tr><tr><td>1</td></tr>');
        d.innerHTML = '<script>log("ran")<\/script>';
        d.replaceChildren(t.content.cloneNode(true));
        same([d.innerHTML, t.innerHTML, d.cloneNode().innerHTML], ['<p>x</p>', '<p>x</p>', '']);
        d.textContent = '<b>\ud83d\ude00';
        same(d.innerHTML, '&lt;b&gt;\ud83d\ude00');
        document.title = ' new  title';
        same(document.title, 'new title');"#,
    );
}

#[test]
fn properties_are_views_of_attributes() {
    passes(
        "<a id=a href=../x class='p q' data-user-id=3></a><input id=i value=v><input id=c type=checkbox>
        <select id=s><option>one<option value=2>two</select><textarea id=t>old</textarea>",
        "same([a.href, a.getAttribute('HREF'), a.dataset.userId, a.getAttribute('no')], ['http://home.test/x', '../x', '3', null]);
        a.dataset.otherName = 4; delete a.dataset.userId;
        same([{ ...a.dataset }, a.getAttribute('data-other-name')], [{ otherName: '4' }, '4']);
        a.classList.add('r', 'p'); a.classList.remove('q');
        same([a.classList.toggle('p'), a.classList.toggle('z'), a.className], [false, true, 'r z']);
        a.hidden = true; i.value += 1; c.checked = true; t.value = 'new';
        same([a.getAttribute('hidden'), i.value, c.matches(':checked'), t.value, s.value], ['', 'v1', true, 'new', 'one']);
        c.checked = false; s.value = 2;
        same([c.matches(':checked'), s.selectedIndex], [false, 1]);
        throws('InvalidCharacterError', () => a.setAttribute('a b', ''));",
    );
}

#[test]
fn changes_reach_style_and_layout() {
    passes(
        "<style>.wide{width:70px} p:last-child{height:9px}</style><div id=d><p id=p></p><p id=q></p></div>",
        "same([p.offsetHeight, p.style.color, p.style.nonsense, 'color' in p.style], [0, '', undefined, true]);
        p.style.backgroundColor = 'green'; p.style.color = 'no colour'; p.style.setProperty('--x', '1');
        same(p.style.cssText, 'background-color: green; --x: 1;');
        p.className = 'wide'; q.remove();
        same([getComputedStyle(p).backgroundColor, p.offsetWidth, p.offsetHeight], ['rgb(0, 128, 0)', 70, 9]);
        const sheet = document.createElement('style');
        sheet.textContent = '#p{width:20px}';
        same(p.offsetWidth, 70);
        document.head.append(sheet); same(p.offsetWidth, 20);
        sheet.firstChild.data = '#p{width:30px}'; same(p.offsetWidth, 30);
        sheet.remove(); same(p.offsetWidth, 70);
        p.style.display = 'none'; same([p.offsetWidth, innerWidth], [0, 400]);",
    );
}

#[test]
fn media_queries_are_of_the_viewport() {
    passes(
        "",
        "const queries = ['(min-width: 400px)', '(min-width: 401px)', 'print', `a;@import 'http://['`];
        same(queries.map(query => matchMedia(query).matches), [true, false, false, false]);",
    );
}

#[test]
fn malformed_urls_do_not_reach_blitz() {
    passes(
        "<img id=i src=a.png><link id=l href=a.css><style id=s>@imp</style><div id=d></div>",
        r#"const bad = 'http://[', image = new Image();
        i.src = image.src = l.href = bad; l.rel = 'stylesheet'; d.append(image);
        l.href = 'b.css'; l.removeAttribute('href');
        s.append(`ort '${bad}';`);
        s.textContent = `@import '${bad}'; #d{height:5px}`;
        same(d.offsetHeight, 5);
        d.innerHTML = `<img src=${bad}><link rel=stylesheet href=${bad}><style>@import '${bad}';</style><canvas src=1>`;"#,
    );
}

#[test]
fn a_button_keeps_one_label_when_it_moves() {
    let tab = Tab::open(
        "<input id=i type=button value=a><p id=p></p><script>p.append(i); i.value = 'b'</script>",
    );
    assert_eq!(tab.document.borrow().tree()[tab.find("input")].text_content(), "b");
}

#[test]
fn a_query_of_the_document_follows_every_change_in_order() {
    passes(
        "<p id=a class=x></p><div id=b><p id=c class='1:y X'></p></div><template><p class=x></template>",
        "const ids = selector => document.querySelectorAll(selector).map(each => each.id).join('');
        same([ids('.x'), ids('P'), ids('div, p'), ids('div > p')], ['a', 'ac', 'abc', 'c']);
        same(document.getElementsByClassName('1:y')[0].id, 'c');
        b.className = 'x'; b.after(a); same(ids('.x'), 'ba');
        const held = a; a.remove(); held.innerHTML = '<i id=d class=x></i>'; same(ids('.x'), 'b');
        b.before(held); same(ids('.x'), 'adb');
        held.className = ''; same(document.querySelector('.x').id, 'd');
        c.innerHTML = '<i id=e class=x></i>'; same(ids('.x'), 'dbe');",
    );
}

#[test]
fn a_custom_element_is_upgraded_and_told_of_its_changes() {
    passes(
        "<x-y id=a n=1></x-y><p id=p></p>",
        "const calls = [], heard = () => calls.splice(0).join();
        class Custom extends HTMLElement {
            static observedAttributes = ['n'];
            constructor() { super(); calls.push('new'); }
            connectedCallback() { calls.push('in'); this.innerHTML = '<b>made</b>'; }
            disconnectedCallback() { calls.push('out'); }
            attributeChangedCallback(name, old, value) { calls.push(`${old}>${value}`); }
        }
        throws('TypeError', () => new Custom());
        customElements.define('x-y', Custom);
        same([heard(), a instanceof Custom, a.textContent], ['new,null>1,in', true, 'made']);
        a.setAttribute('N', 2); a.title = 't'; a.remove(); same(heard(), '1>2,out');
        p.append(document.createElement('x-y'), new Custom()); same(heard(), 'new,new,in,in');
        p.innerHTML = '<i><x-y></x-y></i>'; same(heard(), 'out,out,new,in');
        throws('NotSupportedError', () => customElements.define('x-z', Custom));
        throws('SyntaxError', () => customElements.define('x', class extends HTMLElement {}));",
    );
}

#[test]
fn an_element_gives_its_inner_size_and_an_anchor_the_parts_of_its_url() {
    passes(
        "<div id=d style='width:30px;height:20px;padding:1px;border:2px solid'><div style=height:90px></div></div>
        <p id=p hidden></p><a id=a href='https://b:8/c?d#e'></a><a id=none></a>",
        "same([d.clientWidth, d.clientHeight, d.scrollHeight > 90, p.clientWidth], [32, 22, true, 0]);
        same([document.scrollingElement.clientWidth, document.scrollingElement.scrollTop, scrollY], [innerWidth, 0, 0]);
        same([a.host, a.pathname, a.hash, none.host], ['b:8', '/c', '#e', '']);
        a.search = 'f'; same(`${a}`, 'https://b:8/c?f#e');",
    );
}

#[test]
fn nodes_know_their_order_their_boxes_and_their_document() {
    passes(
        "<div id=a style='position:relative;border:2px solid;padding:3px'><p id=b style=margin:0></p></div><p id=c hidden>",
        r#"same([[a, b], [b, a], [b, c], [c, b], [a, a]].map(([x, y]) => x.compareDocumentPosition(y)), [20, 10, 4, 2, 0]);
        same(a.compareDocumentPosition(new Text()) & 33, 33);
        same([b.offsetParent.id, b.offsetLeft, b.getClientRects().length, c.getClientRects().length], ['a', 3, 1, 0]);
        const other = new DOMParser().parseFromString('<title>T</title><p id=b><script>log(1)<\/script>', 'text/html');
        same([other.title, other.getElementById('b').ownerDocument === other, other.cookie], ['T', true, '']);
        same(a.appendChild(other.body.firstChild).ownerDocument, document);
        same(document.implementation.createHTMLDocument('').documentElement.innerHTML, '<head><title></title></head><body></body>');
        const event = document.createEvent('CustomEvent');
        event.initCustomEvent('own', true, false, 5);
        a.addEventListener('own', it => b.title = it.detail);
        b.dispatchEvent(event);
        same([b.title, document.compatMode], ['5', 'BackCompat']);"#,
    );
}

#[test]
fn what_is_not_done_is_reported_once_and_only_if_it_would_show() {
    let tab = crate::tab::Tab::open(
        "<body style=height:900px><script>
        log((-1234567.8916).toLocaleString('en-US')); scrollTo(0, 0); document.documentElement.scrollIntoView();
        for (const _ of 'ab') {
            scrollTo({ top: 9 });
            document.createElement('canvas').getContext('webgl');
            if (alert(1) ?? prompt() ?? (confirm() || document.body instanceof ShadowRoot)) log('wrong');
            try { document.body.attachShadow({ mode: 'open' }); log('wrong'); } catch {}
        }</script>",
    );
    let reports = ["scrolling by a script", "a canvas for webgl", "a dialog", "a shadow tree"]
        .map(|what| format!("the page uses {what}, which is not supported"));
    assert_eq!(tab.lines(), [&["-1,234,567.892".to_owned()][..], &reports].concat());
}

#[test]
fn controls_and_transforms_behave_as_react_and_d3_expect() {
    passes(
        "<select id=s><option>a<option selected>b<option>c</select><input id=i type=checkbox><svg><g id=g /></svg>",
        r#"s.options[2].selected = true;
        same(Array.from(s.options, it => it.selected), [false, false, true]);
        Object.defineProperty(i, 'checked', { get: () => i.hasAttribute('checked'), set() {} });
        i.click();
        same([i.checked, g.transform.baseVal.consolidate()], [true, null]);
        g.setAttribute('transform', 'translate(3, 4) scale(2)');
        same(`${g.transform.baseVal.consolidate().matrix}`, 'matrix(2, 0, 0, 2, 3, 4)');"#,
    );
}
