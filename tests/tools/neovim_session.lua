-- Edits the open file with the help of `ambi lsp`, and prints what Neovim made of the answers.
local seen, errors = {}, { severity = vim.diagnostic.severity.ERROR }
local function line(number) return vim.api.nvim_buf_get_lines(0, number, number + 1, true)[1] end
local function wait_for_diagnostics(count)
  assert(vim.wait(20000, function() return #vim.diagnostic.get(0, errors) == count end, 5))
end

local id = vim.lsp.start_client({ cmd = { vim.env.AMBI, 'lsp' } })
vim.lsp.buf_attach_client(0, id)
local function ask(method, parameters)
  return vim.lsp.buf_request_sync(0, 'textDocument/' .. method, parameters, 20000)[id].result
end

wait_for_diagnostics(1)
local wrong = vim.diagnostic.get(0)[1]
seen.underlined = { line(wrong.lnum):sub(wrong.col + 1, wrong.end_col) }
vim.api.nvim_buf_set_text(0, wrong.lnum, wrong.col, wrong.lnum, wrong.end_col, { '0' })
wait_for_diagnostics(0)

vim.api.nvim_win_set_cursor(0, { wrong.lnum + 1, line(wrong.lnum):find('mass') - 1 })
local here = vim.lsp.util.make_position_params(0, 'utf-16')
seen.hover = ask('hover', here).contents.value
local start = ask('definition', here).range.start
seen.definition = { start.line + 1, start.character }
seen.symbols = vim.tbl_map(function(symbol) return symbol.name end, ask('documentSymbol', here))
local edits = ask('formatting', vim.lsp.util.make_formatting_params())
vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), 'utf-16')
seen.formatted = vim.api.nvim_buf_get_lines(0, 0, -1, true)
io.stdout:write(vim.json.encode(seen))
