autocmd BufNewFile,BufRead *.ambi setfiletype ambi
