package awsapi

// Profile returns the profile by which the AWS CLI would act as this session does. It is empty when none was named, or
// when the settings go on to assume a role.
func (s *Session) Profile() string {
	if len(s.settings.Roles) > 0 || s.settings.WebIdentity != nil {
		return ""
	}
	return s.settings.Profile
}
