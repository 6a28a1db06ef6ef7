// The Memory tab of DSH's web page. It draws the value that activity.mjs folds; React keeps all stored text as text.
window.__ModuleLoader__.load({
  id: 'expmem-dsh',
  factory(require) {
    const { createElement: h, useState } = require('react')

    const en = {
      tab: 'Memory',
      all: 'All',
      'group.saved': 'Saved',
      'group.retrieved': 'Retrieved',
      empty: 'Nothing here yet',
      hint: 'Ask the agent to remember something, or type /memory to see what it already knows.',
      omitted: 'Earlier entries not shown: {count}',
      nothingFound: 'Nothing found',
      saved: 'Saved',
      changed: 'Changed status',
      forgot: 'Forgot',
      reflected: 'Reflected',
      searched: 'Searched',
      read: 'Read',
      failed: 'Failed',
      'injected.memories': 'Recalled automatically',
      'injected.session': 'Given at the start',
      'injected.pressure': 'Context is filling up',
      'injected.recovery': 'After compaction',
      'injected.reflection': 'Asked to reflect',
      'injected.correction': 'Asked to save a correction',
      candidate: 'candidate',
      verified: 'verified',
      disputed: 'disputed',
      superseded: 'superseded',
      verbatim: 'said earlier',
    }
    const zh = {
      tab: '记忆',
      all: '全部',
      'group.saved': '已保存',
      'group.retrieved': '已取回',
      empty: '暂无内容',
      hint: '可以让智能体记住一件事，或输入 /memory 查看已有的记忆。',
      omitted: '另有 {count} 条较早的记录未显示',
      nothingFound: '没有找到结果',
      saved: '保存',
      changed: '更改状态',
      forgot: '遗忘',
      reflected: '反思',
      searched: '搜索',
      read: '读取',
      failed: '失败',
      'injected.memories': '自动回忆',
      'injected.session': '会话开始时提供',
      'injected.pressure': '上下文即将用满',
      'injected.recovery': '压缩之后',
      'injected.reflection': '提示反思',
      'injected.correction': '提示保存纠正',
      candidate: '待验证',
      verified: '已验证',
      disputed: '有争议',
      superseded: '已被取代',
      verbatim: '此前的原话',
    }
    const GROUPS = {
      saved: ['saved', 'changed', 'forgot', 'reflected'],
      retrieved: ['searched', 'read', 'injected.memories', 'injected.session'],
    }
    const groupOf = ({ action }) => Object.keys(GROUPS).find((group) => GROUPS[group].includes(action)) ?? action

    const STYLE = `
      .expmem { box-sizing: border-box; width: 100%; max-width: 780px; margin: 0 auto; padding: 16px 24px 32px;
        font-size: 14px; line-height: 1.55; color: var(--dsw-alias-label-primary); overflow-wrap: anywhere }
      .expmem nav { display: flex; gap: 6px; margin-bottom: 12px }
      .expmem button { padding: 3px 12px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 14px;
        background: none; color: var(--dsw-alias-label-secondary); font: inherit; font-size: 13px; cursor: pointer }
      .expmem button[aria-pressed=true] { border-color: currentColor; color: var(--dsw-alias-state-business-primary) }
      .expmem article { margin-bottom: 10px; padding: 10px 14px; border: 1px solid var(--dsw-alias-border-l2);
        border-radius: 10px; background: var(--dsw-alias-bg-layer-1) }
      .expmem header { display: flex; gap: 8px; align-items: baseline; font-size: 13px }
      .expmem header b { flex: none; font-weight: 600; color: var(--dsw-alias-label-secondary) }
      .expmem [data-group=saved] header b { color: var(--dsw-alias-state-success-primary) }
      .expmem [data-group=retrieved] header b { color: var(--dsw-alias-state-business-primary) }
      .expmem [data-group=failed] header b { color: var(--dsw-alias-state-error-primary) }
      .expmem time { flex: none; margin-left: auto }
      .expmem time, .expmem small { font-size: 12px; color: var(--dsw-alias-label-tertiary) }
      .expmem section { margin-top: 6px }
      .expmem strong { margin-right: 8px; font-weight: 500 }
      .expmem p { margin: 0; white-space: pre-wrap; color: var(--dsw-alias-label-secondary) }
      .expmem aside { padding: 64px 0; text-align: center }`

    function Item({ t, item: { id, title, status, text } }) {
      const details = [id, status && t(status)].filter(Boolean).join(' · ')
      return h('section', null, title && h('strong', null, title), details && h('small', null, details), h('p', null, text))
    }

    function Entry({ t, entry }) {
      const at = new Date(entry.time)
      const clock = at.toLocaleTimeString([], { hour: '2-digit', minute: '2-digit' })
      return h(
        'article',
        { 'data-group': groupOf(entry) },
        h(
          'header',
          null,
          h('b', null, t(entry.action)),
          h('span', null, entry.subject),
          h('time', { dateTime: at.toISOString(), title: at.toLocaleString() }, clock),
        ),
        entry.items.map((item, key) => h(Item, { key, t, item })),
        entry.items.length === 0 && h('p', null, t('nothingFound')),
      )
    }

    // DSH's tabs share one scroll position, which Chat leaves at the bottom. Our newest entry is at the top.
    const scrollToTop = (element) => void element?.closest('[data-conversation-scroll]')?.scrollTo(0, 0)

    function MemoryTab({ t, useProjection }) {
      const { entries, omitted } = useProjection('expmem') ?? { entries: [], omitted: 0 }
      const [chosen, choose] = useState()
      const within = (group) => entries.filter((entry) => !group || groupOf(entry) === group)
      const filter = (group) =>
        h(
          'button',
          { key: group ?? 'all', type: 'button', 'aria-pressed': group === chosen, onClick: () => choose(group) },
          `${t(group ? `group.${group}` : 'all')} ${within(group).length}`,
        )
      const shown = within(chosen).reverse()
      return h(
        'div',
        { className: 'expmem', ref: scrollToTop },
        h('style', null, STYLE),
        h('nav', null, [undefined, ...Object.keys(GROUPS)].map(filter)),
        shown.map((entry) => h(Entry, { key: entry.key, t, entry })),
        shown.length === 0 && h('aside', null, h('div', null, t('empty')), h('p', null, t('hint'))),
        omitted > 0 && h('small', null, t('omitted', { count: omitted })),
      )
    }

    return {
      inject: ['slots', 'locale'],
      apply(ctx) {
        ctx.effect(() => ctx.locale.register('expmem', { en, zh }))
        const t = ctx.locale.bind('expmem')
        const tab = { name: 'conversation.view', id: 'expmem', order: 20, locale: 'expmem', label: () => t('tab') }
        ctx.slots.inject('conversation.view', () => ctx.slots.register(tab, MemoryTab))
      },
    }
  },
})
