package sandbox

import (
	"slices"
	"strconv"
)

type templateVersion struct {
	template *template
	number   int
}

func (s *Server) describeLaunchTemplateVersions(r *request) *apiError {
	return s.xmlPage(r, "launchTemplateVersionSet", pageLimits{min: 1, max: 200, byDefault: 200}, func() (listing, *apiError) {
		templates, err := s.requestedTemplates(r)
		if err != nil {
			return listing{}, err
		}
		var versions []templateVersion
		for _, t := range templates {
			numbers, err := requestedVersions(r, t)
			if err != nil {
				return listing{}, err
			}
			for _, number := range numbers {
				versions = append(versions, templateVersion{t, number})
			}
		}
		return shuffled(s, versions, (*body).templateVersion), nil
	})
}

// requestedTemplates returns the named template or, for $Latest and $Default alone, all of the account's.
func (s *Server) requestedTemplates(r *request) ([]*template, *apiError) {
	id, name, versions := r.args.text("LaunchTemplateId"), r.args.text("LaunchTemplateName"), r.args.texts("LaunchTemplateVersion")
	hiddenToo := r.args.text("IncludeManagedResources") == "true"
	found := s.templates.where(func(t *template) bool {
		return t.owner == r.scope() && (hiddenToo || !t.hidden) && (id == "" || t.id == id) && (name == "" || t.name == name)
	})
	onlyAliases := len(versions) > 0 && len(without(without(versions, "$Latest"), "$Default")) == 0
	switch {
	case id != "" && name != "":
		return nil, refuse("InvalidParameterCombination", "Specify either a launch template ID or a launch template name, but not both.")
	case id == "" && name == "" && !onlyAliases:
		return nil, missingParameter("launchTemplateName or launchTemplateId")
	case id != "" && len(found) == 0:
		return nil, refuse("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", id)
	case name != "" && len(found) == 0:
		return nil, refuse("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", name)
	}
	return found, nil
}

func requestedVersions(r *request, t *template) ([]int, *apiError) {
	var numbers []int
	for _, version := range r.args.texts("LaunchTemplateVersion") {
		number, found := t.resolve(version)
		if !found || version == "" {
			return nil, refuse("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version %s for template %s.", version, t.id)
		}
		numbers = append(numbers, number)
	}
	if len(numbers) == 0 {
		for i := range t.versions {
			numbers = append(numbers, i+1)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

func (b *body) templateVersion(v templateVersion) {
	t, data := v.template, v.template.versions[v.number-1]
	b.text("launchTemplateId", t.id)
	b.text("launchTemplateName", t.name)
	b.number("versionNumber", v.number)
	b.flag("defaultVersion", v.number == t.defaultVersion)
	b.filler("<createTime>" + timestamp + "</createTime>")
	b.operator(t.hidden)
	b.in("launchTemplateData", func() {
		b.filler("<imageId>" + imageID + "</imageId>")
		if len(data.Groups) > 0 {
			b.texts("securityGroupIdSet", "item", data.Groups)
		}
		if len(data.GroupNames) > 0 {
			b.texts("securityGroupSet", "item", data.GroupNames)
		}
		if len(data.Interfaces) > 0 {
			writeList(b, "networkInterfaceSet", "item", data.Interfaces, func(eni TemplateInterface) {
				b.defaulted("deviceIndex", strconv.Itoa(eni.Device), "0")
				if eni.Card != 0 {
					b.number("networkCardIndex", eni.Card)
				}
				b.nonEmpty("networkInterfaceId", eni.ID)
				if eni.PublicIP != nil {
					b.flag("associatePublicIpAddress", *eni.PublicIP)
				}
				b.texts("groupSet", "groupId", eni.Groups)
			})
		}
	})
}
