"""The look of every page. It is one column that fits a phone, and only tables and wide pictures scroll sideways."""

STYLE = """
:root { color-scheme: light dark; --line: #8885; --soft: #8881; --accent: light-dark(#0a62a8, #7dbcf0) }
* { box-sizing: border-box } [hidden] { display: none !important }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 0 auto; padding: 1em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; line-height: 1.25; margin: .3em 0 } h2 { font-size: 1.25em; margin: 1.6em 0 .4em }
h3 { font-size: 1.1em } h3, h4 { margin: 1.2em 0 .3em }
p, li { max-width: 48em } p, li, ul { margin: .4em 0 }
ul { padding-left: 1.2em } a { color: var(--accent) } small, figcaption { opacity: .8; font-size: .875rem }
pre { white-space: pre-wrap; background: var(--soft); padding: .5em .7em; margin: .4em 0; border-radius: 6px }
summary { cursor: pointer; padding: .6em 0; font-weight: 600 }
table { border-collapse: collapse; margin: .5em 0; font-variant-numeric: tabular-nums }
td, th { border-top: 1px solid var(--line); padding: .3em 1em .3em 0; text-align: left; vertical-align: top }
th { font-weight: 600; min-width: 5.5em } tr.note td { border: 0; padding-top: 0 }
.scroll { overflow-x: auto; overflow-wrap: normal } .scores { width: 100%; max-width: 48em; overflow-wrap: normal }
.scores :is(td, th) { padding-right: .5em; min-width: 0 }
figure { margin: .8em 0 } img { max-width: 100%; vertical-align: top } .scroll img { min-width: 720px }
.row { display: flex; flex-wrap: wrap; gap: .5em; margin: .4em 0 } .row figure { margin: 0; flex: 1 1 260px }
.row.small figure { flex: 0 1 calc(50% - .25em); max-width: 204px } .row.panels img { width: 100% }
.box { border: 1px solid var(--line); border-left: 6px solid #777; border-radius: 6px; padding: .5em .9em;
  margin: .6em 0; max-width: 50em }
.box.good { border-left-color: #0072b2 } .box.bad { border-left-color: #d55e00 } .box > strong { font-size: 1.1em }
.key { display: inline-block; margin-right: 1em }
.swatch { width: 1em; height: 1em; margin-right: .35em; vertical-align: -.15em; outline: 1px solid #888 }
@media (max-width: 750px) { .scroll + figcaption::after { content: " (Swipe the picture to see all of it.)" } }
@media (max-width: 420px) { table { font-size: .875rem } }
"""
