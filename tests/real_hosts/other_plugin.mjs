// Another author's plugin, with one tool that uses expmem's service.
export const name = 'other'
export const inject = ['tools', 'expmem']

export async function apply(ctx) {
  const everywhere = await ctx.expmem.save({ content: 'Every kiln needs a vent.' })
  const atStart = { found: await ctx.expmem.search({ query: 'kiln' }), health: await ctx.expmem.health() }
  ctx.tools.register({
    name: 'use_the_service',
    description: 'Saves, searches and asks for health',
    parameters: { type: 'object', properties: {} },
    output: { schema: { type: 'object' }, render: (_, value) => [{ type: 'text', text: JSON.stringify(value) }] },
    async execute(_, { agent: { session } }) {
      return {
        here: await ctx.expmem.save({ content: 'The kiln fires at 1200 degrees.' }, session),
        everywhere,
        atStart,
        found: await ctx.expmem.search({ query: 'kiln' }, session),
        health: await ctx.expmem.health(session),
        refusal: await ctx.expmem.save({}).catch((error) => error.message),
      }
    },
  })
}
