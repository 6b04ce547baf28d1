# Fills hashes with short strings, and sorts, joins and splits them.
use strict;
for my $round (1 .. 12) {
    my %table;
    $table{"key $_"} = "value " . $_ * $round for 1 .. 50000;
    my @words = split / /, join " ", map { "$_ $table{$_}" } sort keys %table;
}
