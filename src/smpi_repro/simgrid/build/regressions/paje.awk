# Usage: awk -f paje.awk show=PATTERN TRACE
#
# Prints the lines of a Paje trace that match, with names in place of numbers.

/^%EventDef/ { id = $3; event[id] = substr($2, length("Paje") + 1) }
/^% /        { field[id, ++fields[id]] = $2 }
/^[%#]/      { next }

{
  gsub(/"/, "")
  line = event[$1]
  for (i = 1; i <= fields[$1]; i++) {
    kind = field[$1, i]
    word = $(i + 1)
    if (kind == "Alias")
      alias = word
    else if (kind == "Name" && event[$1] == "CreateContainer")
      container[alias] = word
    else if (kind == "Name" && event[$1] ~ /^Define/)
      path[alias] = path[$3] "/" (name[alias] = word)
    else if (kind ~ /ContainerType$/)
      word = path[word]
    else if ((kind == "Type" || (kind == "Value" && event[$1] ~ /State|Event/)) && word in name)
      word = name[word]
    else if (kind ~ /Container$/ && word in container)
      word = container[word]
    if (kind != "Alias" && kind != "Color")
      line = line " " word
  }
  if (line ~ show)
    print line
}
