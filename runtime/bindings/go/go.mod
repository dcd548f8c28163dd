module ambi

go 1.22
