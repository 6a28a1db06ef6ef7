// For background reflection: the model is offered no tool, and a call that it makes all the same is refused.
export const name = 'expmem-no-tools'
export const inject = ['tools']

export function apply(ctx, { prompt }) {
  ctx.tools.guard(() => 'There are no tools here.')
  ctx.on('system-prompt/assemble', async (_assembly, _context, next) => ({
    ...(await next()),
    sections: [{ name, text: prompt }],
    tools: [],
  }))
}
