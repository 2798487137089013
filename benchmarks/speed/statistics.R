# The R side of statistics.py: reads the matrices in a folder, writes results there, prints CPU seconds.
suppressMessages({library(sva); library(edgeR); library(limma)})
setwd(commandArgs(TRUE))
samples <- read.csv("samples.csv")
class <- factor(samples$class)
load <- function(name) matrix(readBin(name, "double", file.size(name) / 4, size = 4), ncol = nrow(samples))
timed <- function(name, work, keep = identity) {
  seconds <- sum(system.time(suppressMessages(capture.output(result <- work)))[1:2])
  writeBin(as.vector(keep(result)), name)
  cat(name, seconds, "\n")
  result
}
design <- model.matrix(~0 + class)
rest <- sapply(seq_along(levels(class)), function(own) {
  replace(-table(class) / (length(class) - table(class)[own]), own, 1)
})
moderated <- function(data) eBayes(contrasts.fit(lmFit(data, design), unname(rest)))$t

logs <- load("logs")
invisible(timed("combat", ComBat(logs, samples$batch, mod = model.matrix(~class))))
invisible(timed("moderated", moderated(logs)))
counts <- load("counts")
libraries <- colSums(counts) * timed("tmm", calcNormFactors(counts))
weighed <- timed("voom", voom(counts, design, lib.size = libraries), function(v) v$weights)
invisible(timed("weighted", moderated(weighed)))
