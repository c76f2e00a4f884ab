function e(t){return new URL(`app/static/${t}`,document.baseURI).href}function o(t){import(e("frontend/page_scripts.js")).then(n=>n.connectComponent(t))}export{o as default};
